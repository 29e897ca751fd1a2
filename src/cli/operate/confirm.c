// SPDX-License-Identifier: Apache-2.0
/* etlm fence confirm: records the operator's word that a node's absent boots have stopped. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "cli/domain.h"
#include "cli/fields.h"
#include "cli/health/stock.h"
#include "cli/operate/muster.h"
#include "tool/print.h"

struct confirmation {
	struct node_name node;
	struct client client;
	struct muster muster;
	struct stock stock;	     /* empty but for etlmfs */
	const struct member *member; /* the node's live boot, or NULL */
	struct doom *dooms;	     /* to record */
	size_t doom_count;
	bool recorded;
};

static bool has_stopped(const struct census *census, const struct identity *boot)
{
	const struct doom *doom = census_doom(census, boot);

	return doom && doom->stopped;
}

/* Returns whether the boot is the node's. */
static bool confirmation_consider(struct confirmation *confirmation, const struct identity *boot)
{
	const struct doom *doom = census_doom(&confirmation->muster.census, boot);
	const struct member *member = confirmation->member;

	if (!node_is(&boot->node, &confirmation->node))
		return false;
	for (size_t i = 0; i < confirmation->doom_count; i++)
		if (identity_is(&confirmation->dooms[i].victim, boot))
			return true;
	if (!(doom && doom->stopped) && !(member && identity_is(&member->identity, boot)))
		*APPEND(confirmation->dooms, confirmation->doom_count) = doom_stopped(
			doom ? doom : &(struct doom){ .victim = *boot }, STOPPED_BY_OPERATOR);
	return true;
}

/* This and the others that return text return why the command fails, or NULL. */
static const char *confirmation_choose(struct confirmation *confirmation)
{
	const struct muster *muster = &confirmation->muster;
	const struct member *member = census_member(&muster->census, &confirmation->node);
	struct arena *arena = confirmation->client.arena;
	const char *node = confirmation->node.text;
	bool has_boots = false;

	for (size_t i = 0; i < muster->damaged_count; i++)
		fprintf(stderr, "warning: passing over the unreadable key %s\n",
			muster->damaged[i]);
	if (!muster_knows(muster, &confirmation->node))
		return muster_refuse_unknown(muster, &(struct nearest){ .typed = node });

	confirmation->member = member;
	for (size_t i = 0; i < muster->seat_count; i++)
		has_boots |= confirmation_consider(confirmation, &muster->seats[i].owner.identity);
	for (size_t i = 0; i < muster->census.doom_count; i++)
		has_boots |= confirmation_consider(confirmation, &muster->census.dooms[i].victim);
	/* A mount that failed in mid-unmount has left arenas, and neither a slot nor a doom. */
	for (size_t i = 0; i < confirmation->stock.owner_count; i++)
		has_boots |=
			confirmation_consider(confirmation, &confirmation->stock.owners[i].boot);
	if (member && !confirmation->doom_count)
		return arena_printf(
			arena,
			"node %s is live (boot %s) and has no absent boot to confirm; if "
			"it has just lost power, try again in a few seconds",
			node, member->identity.boot);
	if (!has_boots)
		return arena_printf(arena,
				    "node %s has no slot and has never been fenced, so there is "
				    "nothing to confirm",
				    node);
	return NULL;
}

static size_t confirmation_batch(const struct confirmation *confirmation)
{
	return MIN(confirmation->doom_count, ETCD_MAX_OPS);
}

static const char *census_prefix(const struct confirmation *confirmation)
{
	return schema_census_prefix(confirmation->client.arena,
				    confirmation->client.config->cluster);
}

/* If the comparison failed, an earlier copy of the transaction may have done the work. */
static void confirmation_take_result(void *arg, const struct etcd_result *result)
{
	struct confirmation *confirmation = arg;
	const char *prefix = census_prefix(confirmation);
	struct census census = { 0 };

	confirmation->recorded = true;
	if (result->succeeded)
		return;
	for (size_t i = 0; i < result->results->count; i++)
		schema_parse_census(prefix, &result->results->kvs[i], &census);
	for (size_t i = 0; i < confirmation_batch(confirmation); i++)
		confirmation->recorded &= has_stopped(&census, &confirmation->dooms[i].victim);
	census_fini(&census);
}

/* Not a muster_txn(): survivors that try to fence the node keep changing the census. */
static struct etcd_txn *confirmation_txn(const struct confirmation *confirmation)
{
	const struct member *member = confirmation->member;
	const char *cluster = confirmation->client.config->cluster;
	struct arena *arena = confirmation->client.arena;
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_if_value_is(txn, schema_format_key(arena, cluster),
			 schema_format_value(arena, confirmation->muster.format.uuid));
	etcd_if_written_at(txn, schema_node_key(arena, cluster, "node/member", &confirmation->node),
			   member ? member->revision : 0);
	for (size_t i = 0; i < confirmation_batch(confirmation); i++)
		etcd_put(&txn->then,
			 schema_doom_key(arena, cluster, &confirmation->dooms[i].victim),
			 schema_doom_value(arena, &confirmation->dooms[i]));
	etcd_get(&txn->otherwise, etcd_prefix(arena, census_prefix(confirmation)));
	return txn;
}

static const char *confirmation_record(struct confirmation *confirmation)
{
	int error;

	if (!confirmation->doom_count)
		return NULL;
	error = client_insist(&confirmation->client, confirmation_txn(confirmation),
			      confirmation_take_result, confirmation);
	if (!confirmation->recorded)
		return muster_explain_failure(&confirmation->muster, error);
	if (confirmation->doom_count > ETCD_MAX_OPS)
		return arena_printf(confirmation->client.arena,
				    "%d boots are recorded, and more boots are left; run it again",
				    ETCD_MAX_OPS);
	return NULL;
}

static json_t *confirmation_describe(const struct confirmation *confirmation)
{
	json_t *boots = json_array();

	for (size_t i = 0; i < confirmation->doom_count; i++)
		json_array_append_new(boots, json_string(confirmation->dooms[i].victim.boot));
	return json_pack("{ss so ss?}", "node", confirmation->node.text, "recorded", boots,
			 "live_boot",
			 confirmation->member ? confirmation->member->identity.boot : NULL);
}

static void print_result(const json_t *result)
{
	const char *node = field_text(result, "node");
	json_t *recorded = json_object_get(result, "recorded"), *boot;
	size_t i;

	json_array_foreach(recorded, i, boot)
		print_line("recorded that node %s (boot %s) has stopped", node,
			   json_string_value(boot));
	if (!json_array_size(recorded))
		print_line("node %s is already known to have stopped; nothing changed", node);
	if (*field_text(result, "live_boot"))
		print_line("node %s (boot %s) is live, and was left alone", node,
			   field_text(result, "live_boot"));
}

static int confirm_run(struct invocation *invocation)
{
	struct confirmation confirmation = { 0 };
	int exit_code = EXIT_SUCCESS;
	const struct domain *domain;
	const char *failure;

	snprintf(confirmation.node.text, sizeof(confirmation.node.text), "%s",
		 invocation_node(invocation));
	domain = domain_choose(invocation);
	failure = muster_connect(&confirmation.client, &domain->config);
	if (!failure && domain->is_etlmfs && stock_read(&confirmation.stock, &confirmation.client))
		failure = client_explain(&confirmation.client);
	failure = failure ? failure : muster_read(&confirmation.muster, &confirmation.client);
	failure = failure ? failure : confirmation_choose(&confirmation);
	failure = failure ? failure : confirmation_record(&confirmation);
	if (failure)
		exit_code = invocation_fail(invocation, "%s", failure);
	else
		invocation_print(invocation, confirmation_describe(&confirmation), print_result);
	stock_fini(&confirmation.stock);
	muster_fini(&confirmation.muster);
	client_fini(&confirmation.client);
	free(confirmation.dooms);
	return exit_code;
}

const struct command fence_confirm_command = {
	.name = "fence confirm",
	.operand = "NODE",
	.summary = "declare that NODE is powered off, so that the others recover it",
	.options = OPTIONS(DOMAIN_OPTION),
	.details =
		"Declares that NODE is powered off, when no way to fence can prove it.\n"
		"\nConfirm only what you have seen. If NODE is merely cut off or paused, it goes\n"
		"on writing under locks that others now hold, which destroys the file system\n"
		"on each of its volumes.\n"
		"\nEach etlmfs volume must be told by itself. There it is enough that NODE's "
		"mount\n"
		"process has ended, and the arenas that were set aside for it come back.\n"
		"\nExamples:\n  etlm fence confirm n3\n  etlm fence confirm n3 --volume /srv/data\n"
		"\nExit codes:\n  0  it is recorded\n  1  refused, or etcd did not answer\n",
	.run = confirm_run,
};
