// SPDX-License-Identifier: Apache-2.0
#include "node/session.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "etcd/schema.h"

#define LEASE_TTL_S 10
#define RENEW_MS (LEASE_TTL_S * 1000 / 4)
#define RETRY_MS 250

enum probed { FORMAT, GENERATION, SEQUENCE, MEMBER };

void problem_set(struct problem *problem, int error, const char *format, ...)
{
	va_list args;

	problem->error = error;
	va_start(args, format);
	vsnprintf(problem->text, sizeof(problem->text), format, args);
	va_end(args);
	log_make_printable(problem->text);
}

void problem_set_unreachable(struct problem *problem, const char *error)
{
	problem_set(problem, EHOSTUNREACH, "etcd is unreachable: %s", error);
}

void session_init(struct session *session, const struct node_options *options,
		  struct etcd_transport *transport)
{
	*session = (struct session){ .options = options, .transport = transport };
	problem_set_unreachable(&session->problem, "no reply yet");
}

void session_fini(struct session *session)
{
	arena_free(session->probe_arena);
	if (session->registered)
		committer_fini(&session->committer);
}

const struct problem *session_problem(const struct session *session)
{
	return session->problem.error ? &session->problem : NULL;
}

static void session_fail(struct session *session, const struct problem *problem)
{
	if (problem->error != session->problem.error || !session->next_ms)
		log_line(LOG_WARNING, "%s", problem->text);
	session->problem = *problem;
	session->next_ms = session->now_ms + RETRY_MS;
}

/* Ends a call. True if it succeeded. */
static bool session_take_reply(struct session *session, const struct etcd_reply *reply)
{
	struct problem problem;

	session->busy = false;
	if (reply->status == -ENOENT) {
		log_line(LOG_WARNING, "lease lost; taking a new one");
		session->lease = 0;
		session->announced = false;
	} else if (reply->status) {
		problem_set_unreachable(&problem, reply->error);
		session_fail(session, &problem);
	} else if (session->registered) {
		session->problem.error = 0;
	}
	return !reply->status;
}

static const char *session_key(const struct session *session, struct arena *arena, const char *kind)
{
	return schema_node_key(arena, session->options->cluster, kind,
			       &session->options->self.node);
}

static void session_put_member(const struct session *session, struct etcd_txn *txn)
{
	struct member member = { .version = ETLM_VERSION };

	memcpy(member.boot, session->options->self.boot, sizeof(member.boot));
	etcd_put(&txn->then, session_key(session, txn->arena, "member"),
		 schema_member_value(txn->arena, &member))
		->lease = session->lease;
}

static void session_check_format(const struct session *session, const struct etcd_result *read,
				 struct problem *problem)
{
	const char *cluster = session->options->cluster;
	char uuid[UUID_TEXT_BYTES];
	unsigned version;
	int error;

	if (!read->count) {
		problem_set(problem, ENODATA,
			    "etcd has no cluster \"%s\"; if it is new, run \"etlm init\" once",
			    cluster);
		return;
	}
	error = schema_parse_format(read->kvs, &version, uuid);
	if (error == -EPROTONOSUPPORT)
		problem_set(problem, EPROTONOSUPPORT,
			    "cluster \"%s\" has schema version %u and this etlmd reads up to %d; "
			    "upgrade etlm",
			    cluster, version, SCHEMA_VERSION);
	else if (error)
		problem_set(problem, EUCLEAN, "etcd key %s is unreadable", read->kvs->key);
}

static void session_check_node(struct session *session, const struct etcd_result *reads,
			       struct problem *problem)
{
	const struct identity *self = &session->options->self;
	const struct etcd_kv *unreadable = NULL;
	struct member member;
	uint64_t generation;

	session->guard.sequence = 0;
	if (reads[GENERATION].count && !schema_parse_generation(reads[GENERATION].kvs, &generation))
		unreadable = reads[GENERATION].kvs;
	else if (reads[SEQUENCE].count &&
		 !schema_parse_sequence(reads[SEQUENCE].kvs, &session->guard.sequence))
		unreadable = reads[SEQUENCE].kvs;
	else if (reads[MEMBER].count && !schema_parse_member(reads[MEMBER].kvs, &member))
		unreadable = reads[MEMBER].kvs;
	else if (reads[MEMBER].count && strcmp(member.boot, self->boot) != 0)
		problem_set(
			problem, EADDRINUSE,
			"another machine, or an earlier boot of this one, is registered as \"%s\"",
			self->node.text);
	if (unreadable)
		problem_set(problem, EUCLEAN, "etcd key %s is unreadable", unreadable->key);
}

static const char *session_probed_key(const struct session *session, struct arena *arena,
				      enum probed which)
{
	static const char *const kinds[] = {
		[GENERATION] = "gen", [SEQUENCE] = "seq", [MEMBER] = "member"
	};

	return which == FORMAT ? schema_format_key(arena, session->options->cluster)
			       : session_key(session, arena, kinds[which]);
}

/* Raising the sequence number also makes sure that no commit of an earlier daemon lands later. */
static void session_prepare_registration(struct session *session, const struct etcd_result *reads)
{
	struct arena *arena = session->probe_arena = arena_new();
	struct etcd_txn *txn = session->registration = etcd_txn_new(arena);
	struct commit_guard *guard = &session->guard;

	for (enum probed which = FORMAT; which <= MEMBER; which++)
		etcd_if_written_at(txn, session_probed_key(session, arena, which),
				   reads[which].count ? reads[which].kvs->revision : 0);
	guard->cluster = session->options->cluster;
	guard->node = session->options->self.node;
	guard->run = session->options->run;
	guard->sequence++;
	guard->format = arena_printf(arena, "%s", reads[FORMAT].kvs->value);
	if (reads[GENERATION].count) {
		guard->generation = arena_printf(arena, "%s", reads[GENERATION].kvs->value);
	} else {
		guard->generation = schema_generation_value(arena, 1);
		etcd_put(&txn->then, session_key(session, arena, "gen"), guard->generation);
	}
	etcd_put(&txn->then, session_key(session, arena, "seq"),
		 schema_sequence_value(arena, guard->sequence, guard->run));
}

static void session_take_probe(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;
	struct problem problem = { 0 };

	if (!session_take_reply(session, reply))
		return;
	session_check_format(session, &reply->result.results[FORMAT], &problem);
	if (!problem.error)
		session_check_node(session, reply->result.results, &problem);
	if (problem.error)
		session_fail(session, &problem);
	else
		session_prepare_registration(session, reply->result.results);
}

static void session_probe(struct session *session)
{
	struct arena *arena = arena_new();
	struct etcd_txn *txn = etcd_txn_new(arena);

	for (enum probed which = FORMAT; which <= MEMBER; which++)
		etcd_get(&txn->then, etcd_key(session_probed_key(session, arena, which)));
	session->transport->txn(session->transport, txn, session_take_probe, session);
	arena_free(arena);
}

static void session_take_lease(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	if (session_take_reply(session, reply))
		session->lease = reply->lease;
}

static void session_take_registration(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	if (session_take_reply(session, reply) && reply->result.succeeded) {
		committer_init(&session->committer, session->transport, &session->guard,
			       reply->revision);
		session->registered = session->announced = true;
		session->problem.error = 0;
		log_line(LOG_INFO, "registered cluster=%s node=%s", session->guard.cluster,
			 session->guard.node.text);
	}
	arena_free(session->probe_arena);
	session->probe_arena = NULL;
	session->registration = NULL;
}

static void session_take_announcement(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	if (session_take_reply(session, reply))
		session->announced = true;
}

/* Apart from the group commit, which a lease that lapses meanwhile would make etcd refuse. */
static void session_announce(struct session *session)
{
	const struct committer *committer = &session->committer;
	struct arena *arena = arena_new();
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_if_value_is(txn, committer->format_key, committer->guard.format);
	etcd_if_value_is(txn, committer->generation_key, committer->guard.generation);
	etcd_if_written_at(txn, session_key(session, arena, "member"), 0);
	session_put_member(session, txn);
	session->transport->txn(session->transport, txn, session_take_announcement, session);
	arena_free(arena);
}

static void session_take_renewal(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	if (session_take_reply(session, reply))
		session->next_ms = session->now_ms + RENEW_MS;
}

uint64_t session_poll(struct session *session, uint64_t now_ms)
{
	struct etcd_transport *transport = session->transport;

	session->now_ms = now_ms;
	if (session->busy)
		return NEVER_MS;
	if (now_ms < session->next_ms)
		return session->next_ms;

	session->busy = true;
	if (!session->registered && !session->registration) {
		session_probe(session);
	} else if (!session->lease) {
		transport->lease_grant(transport, LEASE_TTL_S, session_take_lease, session);
	} else if (!session->registered) {
		session_put_member(session, session->registration);
		transport->txn(transport, session->registration, session_take_registration,
			       session);
	} else if (!session->announced) {
		session_announce(session);
	} else {
		transport->lease_renew(transport, session->lease, session_take_renewal, session);
	}
	return NEVER_MS;
}
