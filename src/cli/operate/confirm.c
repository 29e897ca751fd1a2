// SPDX-License-Identifier: Apache-2.0
/* etlm fence confirm: records the operator's word that a node's absent boots have stopped. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "cli/command.h"
#include "cli/format.h"
#include "cli/text.h"
#include "etcd/scan.h"

struct confirmation {
	struct arena *arena;
	const char *cluster, *prefix, *census_prefix;
	struct node_name node;
	struct format format;
	struct census census;
	struct identity *boots; /* of the node: all that are known, and later those to record */
	size_t boot_count;
	bool recorded;
};

static void confirmation_note_boot(struct confirmation *confirmation, const struct identity *boot)
{
	if (!node_is(&boot->node, &confirmation->node))
		return;
	for (size_t i = 0; i < confirmation->boot_count; i++)
		if (identity_is(&confirmation->boots[i], boot))
			return;
	*APPEND(confirmation->boots, confirmation->boot_count) = *boot;
}

/* Each key is parsed by itself, so that damage to one does not hide the other slots. */
static void confirmation_take_roster_key(struct confirmation *confirmation, const char *space,
					 const struct etcd_kv *kv)
{
	struct roster roster = { .generation = 1 };

	if (!schema_parse_roster(space, kv, &roster))
		fprintf(stderr, "warning: passing over the unreadable key %s\n",
			text_escape(confirmation->arena, kv->key, kv->key_size));
	else if (roster.slots[roster.last_slot].taken)
		confirmation_note_boot(confirmation,
				       &roster.slots[roster.last_slot].owner.identity);
}

static void confirmation_visit(void *arg, const struct etcd_kv *kv)
{
	struct confirmation *confirmation = arg;
	struct scan key = scan_key(kv, confirmation->prefix);
	struct node_name volume;

	if (scan_accept(&key, "node/")) {
		schema_parse_census(confirmation->census_prefix, kv, &confirmation->census);
		return;
	}
	scan_expect(&key, "ls/");
	scan_name(&key, volume.text, sizeof(volume.text));
	if (scan_accept(&key, "/member/"))
		confirmation_take_roster_key(confirmation,
					     schema_space_prefix(confirmation->arena,
								 confirmation->cluster,
								 volume.text),
					     kv);
}

/* Returns the client's status. */
static int confirmation_read(struct confirmation *confirmation, struct client *client)
{
	int error = format_read(&confirmation->format, client, confirmation->cluster);

	if (error || confirmation->format.problem)
		return error;
	error = client_walk(client, confirmation->prefix, confirmation_visit, confirmation);
	for (size_t i = 0; i < confirmation->census.doom_count; i++)
		confirmation_note_boot(confirmation, &confirmation->census.dooms[i].victim);
	return error;
}

static bool has_stopped(const struct census *census, const struct identity *boot)
{
	const struct doom *doom = census_doom(census, boot);

	return doom && doom->stopped;
}

/* Leaves only the boots to record. Returns why the command is refused, or NULL. */
static const char *confirmation_choose(struct confirmation *confirmation)
{
	const struct member *member = census_member(&confirmation->census, &confirmation->node);
	const char *node = confirmation->node.text;
	size_t known = confirmation->boot_count;

	if (confirmation->format.problem)
		return confirmation->format.problem;
	if (confirmation->census.damaged)
		return "a key that tells which nodes are live is unreadable; see \"etlm status\"";
	if (!known && !member)
		return arena_printf(
			confirmation->arena,
			"node \"%s\" is unknown: it is not a member, has no slot and has "
			"never been fenced",
			node);

	confirmation->boot_count = 0;
	for (size_t i = 0; i < known; i++) {
		struct identity boot = confirmation->boots[i];

		if (!has_stopped(&confirmation->census, &boot) &&
		    !(member && identity_is(&member->identity, &boot)))
			confirmation->boots[confirmation->boot_count++] = boot;
	}
	if (member && !confirmation->boot_count)
		return arena_printf(
			confirmation->arena,
			"node %s is live (boot %s) and has no absent boot to confirm; if "
			"it has just lost power, try again in a few seconds",
			node, member->identity.boot);
	return NULL;
}

static size_t confirmation_batch(const struct confirmation *confirmation)
{
	return MIN(confirmation->boot_count, ETCD_MAX_OPS);
}

/* If the comparison failed, an earlier copy of the transaction may have done the work. */
static void confirmation_take_result(void *arg, const struct etcd_result *result)
{
	struct confirmation *confirmation = arg;
	struct census census = { 0 };

	confirmation->recorded = true;
	if (result->succeeded)
		return;
	for (size_t i = 0; i < result->results->count; i++)
		schema_parse_census(confirmation->census_prefix, &result->results->kvs[i], &census);
	for (size_t i = 0; i < confirmation_batch(confirmation); i++)
		confirmation->recorded &= has_stopped(&census, &confirmation->boots[i]);
	census_fini(&census);
}

static struct etcd_txn *confirmation_txn(const struct confirmation *confirmation)
{
	const struct member *member = census_member(&confirmation->census, &confirmation->node);
	const char *cluster = confirmation->cluster;
	struct arena *arena = confirmation->arena;
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_if_value_is(txn, schema_format_key(arena, cluster),
			 schema_format_value(arena, confirmation->format.uuid));
	etcd_if_written_at(txn, schema_node_key(arena, cluster, "node/member", &confirmation->node),
			   member ? member->revision : 0);
	for (size_t i = 0; i < confirmation_batch(confirmation); i++)
		etcd_put(&txn->then, schema_doom_key(arena, cluster, &confirmation->boots[i]),
			 schema_doom_value(arena, &confirmation->boots[i], true));
	etcd_get(&txn->otherwise, etcd_prefix(arena, confirmation->census_prefix));
	return txn;
}

/* This and the next return what went wrong, or NULL. */
static const char *confirmation_record(struct confirmation *confirmation, struct client *client)
{
	const struct member *member = census_member(&confirmation->census, &confirmation->node);
	const char *node = confirmation->node.text;
	int error = client_insist(client, confirmation_txn(confirmation), confirmation_take_result,
				  confirmation);

	if (!confirmation->recorded)
		return arena_printf(
			confirmation->arena, "%s: %s",
			client->in_doubt
				? "the confirmation may or may not be recorded; run it again"
				: "nothing changed",
			error ? text_escape(confirmation->arena, client->error,
					    strlen(client->error))
			      : "the node or the cluster has just changed; see \"etlm status\"");
	for (size_t i = 0; i < confirmation_batch(confirmation); i++)
		printf("recorded that node %s (boot %s) has stopped\n", node,
		       confirmation->boots[i].boot);
	if (member)
		printf("node %s (boot %s) is live, and was left alone\n", node,
		       member->identity.boot);
	return confirmation->boot_count > ETCD_MAX_OPS ? "more boots are left; run it again" : NULL;
}

static const char *confirmation_run(struct confirmation *confirmation, struct client *client,
				    const struct config *config)
{
	const char *refusal;

	if (client_init(client, config, config->timeout_ms) ||
	    confirmation_read(confirmation, client))
		return arena_printf(
			confirmation->arena, "etcd is unreachable: %s",
			text_escape(confirmation->arena, client->error, strlen(client->error)));
	refusal = confirmation_choose(confirmation);
	if (refusal)
		return refusal;
	if (confirmation->boot_count)
		return confirmation_record(confirmation, client);
	printf("node %s is already known to have stopped; nothing changed\n",
	       confirmation->node.text);
	return NULL;
}

static int confirm_run(struct invocation *invocation)
{
	const char *node = invocation_node(invocation);
	const struct config *config = invocation_config(invocation);
	struct arena *arena = arena_new();
	struct confirmation confirmation = {
		.arena = arena,
		.cluster = config->cluster,
		.prefix = schema_cluster_prefix(arena, config->cluster),
		.census_prefix = schema_census_prefix(arena, config->cluster),
	};
	struct client client;
	const char *failure;

	snprintf(confirmation.node.text, sizeof(confirmation.node.text), "%s", node);
	failure = confirmation_run(&confirmation, &client, config);
	if (failure)
		fprintf(stderr, "error: %s\n", failure);
	client_fini(&client);
	census_fini(&confirmation.census);
	free(confirmation.boots);
	arena_free(arena);
	return failure ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command fence_confirm_command = {
	.name = "fence confirm",
	.operand = "NODE",
	.summary = "declare that NODE is powered off, so that the others recover it",
	.details =
		"Declares that NODE is powered off, when no way to fence can prove it.\n"
		"\nConfirm only what you have seen. If NODE is merely cut off or paused, it goes\n"
		"on writing under locks that others now hold, which destroys the file system\n"
		"on each of its volumes.\n"
		"\nExamples:\n  etlm fence confirm n3\n"
		"\nExit codes:\n  0  it is recorded\n  1  refused, or etcd did not answer\n",
	.run = confirm_run,
};
