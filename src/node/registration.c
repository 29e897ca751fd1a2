// SPDX-License-Identifier: Apache-2.0
/* Whether this boot may take its node's name, and the transaction by which it does. */
#include <errno.h>
#include <string.h>

#include "cluster/timeouts.h"
#include "etcd/schema.h"
#include "node/session.h"

/* The guard's reads come first. */
#define CENSUS_READ GUARD_KEYS

/* The boot that last had the name. */
struct predecessor {
	uint64_t generation; /* 0 if there is none */
	struct identity identity;
};

struct etcd_txn *registration_probe(const struct session *session, struct arena *arena)
{
	struct etcd_txn *txn = etcd_txn_new(arena);

	guard_read(&session->guard, &txn->then);
	etcd_get(&txn->then, session->census_feed.span);
	return txn;
}

static void check_format(struct session *session, const struct etcd_result *read,
			 struct problem *problem)
{
	const char *cluster = session->options->cluster;
	unsigned version;
	int error;

	if (!read->count) {
		problem_set(problem, ENODATA,
			    "etcd has no cluster \"%s\"; if it is new, run \"etlm init\" once",
			    cluster);
		return;
	}
	error = schema_parse_format(read->kvs, &version, session->registration.cluster_uuid);
	if (error == -EPROTONOSUPPORT)
		problem_set(problem, EPROTONOSUPPORT,
			    "cluster \"%s\" has schema version %u and this etlmd reads up to %d; "
			    "upgrade etlm",
			    cluster, version, SCHEMA_VERSION);
	else if (error)
		problem_set(problem, EUCLEAN, "etcd key %s is unreadable", read->kvs->key);
}

static void read_node(struct session *session, const struct etcd_result *reads,
		      struct predecessor *last, struct census *census, struct problem *problem)
{
	const struct etcd_result *generation = &reads[GUARD_GENERATION];
	const struct etcd_result *sequence = &reads[GUARD_SEQUENCE];
	const struct etcd_kv *unreadable = NULL;

	last->identity.node = session->options->self.node;
	session->registration.sequence_found = 0;
	if (generation->count &&
	    !schema_parse_node_generation(generation->kvs, &last->generation, &last->identity))
		unreadable = generation->kvs;
	if (sequence->count &&
	    !schema_parse_sequence(sequence->kvs, &session->registration.sequence_found))
		unreadable = sequence->kvs;
	for (size_t i = 0; i < reads[CENSUS_READ].count; i++)
		if (!schema_parse_census(session->census_feed.span.key, &reads[CENSUS_READ].kvs[i],
					 census))
			unreadable = &reads[CENSUS_READ].kvs[i];
	if (unreadable)
		problem_set(problem, EUCLEAN, "etcd key %s is unreadable", unreadable->key);
}

/* Another machine of this name may only have lost its lease for a moment, so it gets time. */
static void check_name(struct session *session, const struct predecessor *last,
		       const struct census *census, struct problem *problem)
{
	const struct identity *self = &session->options->self;
	const struct member *member = census_member(census, &self->node);
	uint64_t *absent_since_ms = &session->registration.absent_since_ms;

	if (member && !identity_is(&member->identity, self) &&
	    strcmp(member->identity.boot, session->options->stopped_boot) != 0) {
		*absent_since_ms = 0;
		problem_set(problem, EADDRINUSE, "another machine is registered as \"%s\"",
			    self->node.text);
		return;
	}
	if (!last->generation || identity_is(&last->identity, self) ||
	    identity_replaces(self, &last->identity) || census_doom(census, &last->identity))
		return;
	if (!*absent_since_ms)
		*absent_since_ms = session->now_ms;
	if (session->now_ms < *absent_since_ms + RETURN_MS)
		problem_set(problem, EINPROGRESS,
			    "another machine was \"%s\" last; it has %d s to come back",
			    self->node.text, RETURN_MS / 1000);
}

static void note_earlier_boots_stopped(const struct session *session, const struct census *census,
				       struct etcd_txn *txn)
{
	const struct node_options *options = session->options;

	for (size_t i = 0; i < census->doom_count && txn->then.count < ETCD_MAX_OPS / 2; i++) {
		const struct doom *doom = &census->dooms[i];
		const struct doom stopped = doom_stopped(doom, STOPPED_BY_REBOOT);

		if (!doom->stopped && identity_replaces(&options->self, &doom->victim))
			etcd_put(&txn->then,
				 schema_doom_key(txn->arena, options->cluster, &doom->victim),
				 schema_doom_value(txn->arena, &stopped));
	}
}

static int64_t lease_of(const struct etcd_result *read, const char *key)
{
	for (size_t i = 0; i < read->count; i++)
		if (!strcmp(read->kvs[i].key, key))
			return read->kvs[i].lease;
	return 0;
}

/* Raising the sequence number also makes sure that no commit of an earlier daemon lands later. */
static void build(struct session *session, const struct etcd_result *reads,
		  const struct predecessor *last, const struct census *census)
{
	const struct node_options *options = session->options;
	const struct member *member = census_member(census, &options->self.node);
	struct arena *arena = session->registration.arena = arena_new();
	struct etcd_txn *txn = session->registration.txn = etcd_txn_new(arena);
	const char *member_key = session_member_key(session, arena);
	struct guard *guard = &session->guard;

	for (enum guard_key key = 0; key < GUARD_KEYS; key++)
		etcd_if_written_at(txn, guard->keys[key],
				   reads[key].count ? reads[key].kvs->revision : 0);
	etcd_if_written_at(txn, member_key, member ? member->revision : 0);
	session->registration.lease_found = member && identity_is(&member->identity, &options->self)
						    ? lease_of(&reads[CENSUS_READ], member_key)
						    : 0;

	guard->generation = last->generation + !identity_is(&last->identity, &options->self);
	guard->generation_value =
		schema_node_generation_value(arena, guard->generation, &options->self);
	guard->format_value = arena_printf(arena, "%s", reads[GUARD_FORMAT].kvs->value);
	session->committer.sequence = session->registration.sequence_found + 1;
	etcd_put(&txn->then, guard->keys[GUARD_GENERATION], guard->generation_value);
	etcd_put(&txn->then, guard->keys[GUARD_SEQUENCE],
		 schema_sequence_value(arena, session->committer.sequence, options->run));
	note_earlier_boots_stopped(session, census, txn);
}

void registration_prepare(struct session *session, const struct etcd_result *reads,
			  struct problem *problem)
{
	struct predecessor last = { 0 };
	struct census census = { 0 };

	check_format(session, &reads[GUARD_FORMAT], problem);
	if (problem->error)
		return;
	if (reads[GUARD_DOOM].count || reads[GUARD_HALTED].count) {
		session->committer.standing =
			reads[GUARD_DOOM].count ? STANDING_FENCED : STANDING_HALTED;
		return;
	}
	read_node(session, reads, &last, &census, problem);
	if (!problem->error)
		check_name(session, &last, &census, problem);
	if (!problem->error && session_standing(session) == STANDING_GOOD)
		build(session, reads, &last, &census);
	census_fini(&census);
}
