// SPDX-License-Identifier: Apache-2.0
/*
 * etlm node remove. It deletes no key, since any boot of the node may only be cut off. One that
 * came back to find its doom, generation or sequence gone would halt the cluster as restored.
 */
#include <stdio.h>
#include <stdlib.h>

#include "cli/domain.h"
#include "cli/fields.h"
#include "cli/operate/muster.h"
#include "tool/print.h"

/* Each time, the cluster has changed between the read and the write. */
#define MAX_TRIES 5

struct removal {
	const struct domain *domain;
	struct node_name node;
	struct client client;
	struct muster muster;
	int64_t sequence_revision;
	bool removed; /* or had been before */
};

static const char *removal_key(const struct removal *removal, const char *kind)
{
	return schema_node_key(removal->client.arena, removal->client.config->cluster, kind,
			       &removal->node);
}

static void removal_take_marks(void *arg, const struct etcd_result *result)
{
	const struct etcd_result *sequence = &result->results[0], *generation = &result->results[1];
	struct removal *removal = arg;

	removal->sequence_revision = sequence->count ? sequence->kvs->revision : 0;
	removal->removed = generation->count && schema_is_removal(generation->kvs);
}

/*
 * This and the others that return text return why the command fails, or NULL. A join raises the
 * node's sequence, so with that read first, no slot can appear unseen.
 */
static const char *removal_read(struct removal *removal)
{
	struct etcd_txn *txn = etcd_txn_new(removal->client.arena);
	const char *failure;

	etcd_get(&txn->then, etcd_key(removal_key(removal, "seq")));
	etcd_get(&txn->then, etcd_key(removal_key(removal, "gen")));
	if (client_txn(&removal->client, txn, removal_take_marks, removal))
		return client_explain(&removal->client);
	failure = muster_read(&removal->muster, &removal->client);
	removal->removed &= !muster_knows(&removal->muster, &removal->node);
	return failure ? failure : muster_check_sound(&removal->muster);
}

static const char *removal_check(const struct removal *removal)
{
	const struct muster *muster = &removal->muster;
	const struct census *census = &muster->census;
	struct arena *arena = removal->client.arena;
	const char *node = removal->node.text;

	if (!muster_knows(muster, &removal->node))
		return muster_refuse_unknown(muster, &(struct nearest){ .typed = node });
	if (census_member(census, &removal->node))
		return arena_printf(arena, "node %s is live; %s", node,
				    removal->domain->is_etlmfs
					    ? "unmount the volume there"
					    : "run \"etlm drain\" there, and stop its etlmd");
	for (size_t i = 0; i < muster->seat_count; i++)
		if (node_is(&muster->seats[i].owner.identity.node, &removal->node))
			return arena_printf(
				arena,
				"node %s still has a slot in volume %s, and must be fenced "
				"and recovered first; see \"etlm status\"",
				node, muster->seats[i].volume);
	for (size_t i = 0; i < census->doom_count; i++)
		if (node_is(&census->dooms[i].victim.node, &removal->node) &&
		    !census->dooms[i].stopped)
			return arena_printf(
				arena,
				"node %s (boot %s) is fenced but may still be running; once "
				"it is off, run \"etlm fence confirm %s%s\"",
				node, census->dooms[i].victim.boot, node, removal->domain->option);
	return NULL;
}

static struct etcd_txn *removal_txn(const struct removal *removal)
{
	const struct enlistment *last = muster_enlistment(&removal->muster, &removal->node);
	const char *cluster = removal->client.config->cluster;
	struct etcd_txn *txn = muster_txn(&removal->muster);
	struct arena *arena = txn->arena;
	struct doom doom;

	etcd_if_written_at(txn, removal_key(removal, "seq"), removal->sequence_revision);
	if (!last)
		return txn;
	etcd_if_written_at(txn, removal_key(removal, "gen"), last->revision);
	etcd_put(&txn->then, removal_key(removal, "gen"),
		 schema_removal_value(arena, last->generation + 1, &last->boot));
	/* A boot that has no slot, and can never get one, is as harmless as one that is off. */
	doom = doom_stopped(&(struct doom){ .victim = last->boot, .cause = DOOM_ORDER },
			    STOPPED_BY_REMOVAL);
	if (!census_doom(&removal->muster.census, &last->boot))
		etcd_put(&txn->then, schema_doom_key(arena, cluster, &last->boot),
			 schema_doom_value(arena, &doom));
	return txn;
}

/* A write whose reply was lost shows in the next read. */
static const char *removal_carry_out(struct removal *removal)
{
	int error = 0;

	for (unsigned tries = 0; tries < MAX_TRIES && !error && !removal->removed; tries++) {
		const char *refusal = removal_read(removal);

		if (refusal || removal->removed)
			return refusal;
		refusal = removal_check(removal);
		if (refusal)
			return refusal;
		error = muster_commit(&removal->muster, removal_txn(removal), &removal->removed);
	}
	return removal->removed ? NULL : muster_explain_failure(&removal->muster, error);
}

static void print_result(const json_t *result)
{
	print_line("node %s is removed", field_text(result, "node"));
}

static int remove_run(struct invocation *invocation)
{
	struct removal removal = { 0 };
	int exit_code = EXIT_SUCCESS;
	const char *failure;

	snprintf(removal.node.text, sizeof(removal.node.text), "%s", invocation_node(invocation));
	removal.domain = domain_choose(invocation);
	failure = muster_connect(&removal.client, &removal.domain->config);
	failure = failure ? failure : removal_carry_out(&removal);
	if (failure)
		exit_code = invocation_fail(invocation, "%s", failure);
	else
		invocation_print(invocation,
				 json_pack("{ss sb}", "node", removal.node.text, "removed", true),
				 print_result);
	muster_fini(&removal.muster);
	client_fini(&removal.client);
	return exit_code;
}

const struct command node_remove_command = {
	.name = "node remove",
	.operand = "NODE",
	.summary = "forget a node that is gone for good",
	.options = OPTIONS(DOMAIN_OPTION),
	.details = "Forgets NODE, so that another machine can take its name at once. It refuses a "
		   "node\n"
		   "that is live, has a slot in a volume, or was fenced and may still be running.\n"
		   "If NODE is still running, it must reboot to come back. etcd's own members are\n"
		   "left to \"etlm leave\".\n"
		   "\nExamples:\n  etlm node remove n3\n"
		   "\nExit codes:\n  0  it is removed\n  1  refused, or etcd did not answer\n",
	.run = remove_run,
};
