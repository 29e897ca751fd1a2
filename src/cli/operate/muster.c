// SPDX-License-Identifier: Apache-2.0
#include "cli/operate/muster.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "cli/volume_names.h"
#include "etcd/scan.h"
#include "tool/text.h"

/* For etcd's first reply, so that a command answers within 2 s without it. */
#define PATIENCE_MS 1500

struct reading {
	struct muster *muster;
	const char *prefix, *volume;
};

const char *muster_connect(struct client *client, const struct config *config)
{
	if (client_init(client, config, MIN(config->timeout_ms, PATIENCE_MS)))
		return client_explain(client);
	return NULL;
}

void muster_fini(struct muster *muster)
{
	census_fini(&muster->census);
	free(muster->enlistments);
	free(muster->seats);
	free(muster->damaged);
}

static void note_damage(struct muster *muster, const struct etcd_kv *kv)
{
	*APPEND(muster->damaged, muster->damaged_count) =
		text_escape(muster->client->arena, kv->key, kv->key_size);
}

static void take_halt(void *arg, const struct etcd_kv *kv)
{
	const struct reading *reading = arg;

	reading->muster->halted |= kv->key_size == strlen(reading->prefix);
}

static void take_generation(void *arg, const struct etcd_kv *kv)
{
	const struct reading *reading = arg;
	struct muster *muster = reading->muster;
	struct enlistment enlistment = { .revision = kv->revision };
	struct scan key = scan_key(kv, reading->prefix);

	scan_name(&key, enlistment.boot.node.text, sizeof(enlistment.boot.node.text));
	if (!scan_finished(&key) ||
	    !schema_parse_node_generation(kv, &enlistment.generation, &enlistment.boot))
		note_damage(muster, kv);
	else if (!schema_is_removal(kv))
		*APPEND(muster->enlistments, muster->enlistment_count) = enlistment;
}

static void take_census_key(void *arg, const struct etcd_kv *kv)
{
	const struct reading *reading = arg;
	struct census *census = &reading->muster->census;

	schema_parse_census(reading->prefix, kv, census);
	census->revision = MAX(census->revision, kv->revision);
}

/* Each key is parsed by itself, so that damage to one does not hide the other slots. */
static void take_roster_key(void *arg, const struct etcd_kv *kv)
{
	const struct reading *reading = arg;
	struct muster *muster = reading->muster;
	struct roster roster = { .generation = 1 };

	if (!schema_parse_roster(reading->prefix, kv, &roster))
		note_damage(muster, kv);
	else if (roster.slots[roster.last_slot].taken)
		*APPEND(muster->seats, muster->seat_count) =
			(struct seat){ reading->volume,
				       arena_printf(muster->client->arena, "%s", kv->key),
				       roster.slots[roster.last_slot].owner, kv->revision };
}

static int read_roster(void *muster, struct client *client, const char *volume)
{
	const char *space = schema_space_prefix(client->arena, client->config->cluster, volume);

	return client_walk(client, schema_all_of(client->arena, space, KEY_ROSTER).key,
			   take_roster_key, &(struct reading){ muster, space, volume });
}

static int read_prefix(struct muster *muster, const char *prefix, client_key_fn *take)
{
	return client_walk(muster->client, prefix, take, &(struct reading){ muster, prefix, NULL });
}

const char *muster_read(struct muster *muster, struct client *client)
{
	const char *cluster = client->config->cluster;
	struct arena *arena = client->arena;

	muster_fini(muster);
	*muster = (struct muster){ .client = client };
	if (format_read(&muster->format, client, cluster))
		return client_explain(client);
	if (muster->format.problem)
		return muster->format.problem;
	if (read_prefix(muster, schema_halted_key(arena, cluster), take_halt) ||
	    read_prefix(muster, schema_node_key(arena, cluster, "gen", &(struct node_name){ "" }),
			take_generation) ||
	    read_prefix(muster, schema_census_prefix(arena, cluster), take_census_key) ||
	    volume_names_visit(client, read_roster, muster))
		return client_explain(client);
	if (muster->census.damaged)
		return "a key that tells which nodes are live is unreadable; see \"etlm status\"";
	return NULL;
}

const char *muster_check_sound(const struct muster *muster)
{
	if (muster->halted)
		return "the cluster is halted, and no node acts on etcd; see \"etlm status\"";
	if (muster->damaged_count)
		return arena_printf(muster->client->arena,
				    "etcd key %s is unreadable; see \"etlm status\"",
				    muster->damaged[0]);
	return NULL;
}

const struct enlistment *muster_enlistment(const struct muster *muster,
					   const struct node_name *node)
{
	for (size_t i = 0; i < muster->enlistment_count; i++)
		if (node_is(&muster->enlistments[i].boot.node, node))
			return &muster->enlistments[i];
	return NULL;
}

static void offer_nodes(const struct muster *muster,
			void (*offer)(void *, const struct node_name *), void *arg)
{
	for (size_t i = 0; i < muster->census.member_count; i++)
		offer(arg, &muster->census.members[i].identity.node);
	for (size_t i = 0; i < muster->seat_count; i++)
		offer(arg, &muster->seats[i].owner.identity.node);
	/* The others stay on record after their node's removal. */
	for (size_t i = 0; i < muster->census.doom_count; i++)
		if (!muster->census.dooms[i].stopped)
			offer(arg, &muster->census.dooms[i].victim.node);
	for (size_t i = 0; i < muster->enlistment_count; i++)
		offer(arg, &muster->enlistments[i].boot.node);
}

static void cross_out(void *arg, const struct node_name *node)
{
	const struct node_name **sought = arg;

	if (*sought && node_is(*sought, node))
		*sought = NULL;
}

bool muster_knows(const struct muster *muster, const struct node_name *node)
{
	offer_nodes(muster, cross_out, &node);
	return !node;
}

static void offer_as_nearest(void *nearest, const struct node_name *node)
{
	nearest_offer(nearest, node->text);
}

const char *muster_refuse_unknown(const struct muster *muster, struct nearest *nearest)
{
	struct arena *arena = muster->client->arena;
	const char *refusal = arena_printf(arena, "node \"%s\" is unknown", nearest->typed);

	offer_nodes(muster, offer_as_nearest, nearest);
	return nearest->word
		       ? arena_printf(arena, "%s; the nearest is \"%s\"", refusal, nearest->word)
		       : arena_printf(arena, "%s; \"etlm status\" lists the members", refusal);
}

struct etcd_txn *muster_txn(const struct muster *muster)
{
	const char *cluster = muster->client->config->cluster;
	struct arena *arena = muster->client->arena;
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_if_value_is(txn, schema_format_key(arena, cluster),
			 schema_format_value(arena, muster->format.uuid));
	etcd_if_written_at(txn, schema_halted_key(arena, cluster), 0);
	etcd_if_unchanged_since(txn, etcd_prefix(arena, schema_census_prefix(arena, cluster)),
				muster->census.revision);
	return txn;
}

static void take_outcome(void *applied, const struct etcd_result *result)
{
	*(bool *)applied = result->succeeded;
}

int muster_commit(const struct muster *muster, const struct etcd_txn *txn, bool *applied)
{
	*applied = false;
	return client_insist(muster->client, txn, take_outcome, applied);
}

const char *muster_explain_failure(const struct muster *muster, int error)
{
	const struct client *client = muster->client;

	return arena_printf(
		client->arena, "%s: %s",
		client->in_doubt ? "it may or may not be recorded; run it again"
				 : "nothing changed",
		error ? text_escape(client->arena, client->error, strlen(client->error))
		      : "the node or the cluster has just changed; see \"etlm status\"");
}
