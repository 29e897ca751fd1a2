// SPDX-License-Identifier: Apache-2.0
#include "node/session.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"
#include "cluster/timeouts.h"
#include "etcd/schema.h"

#define RETRY_MS 100
#define PROBE_MS 250

static void session_lose_lease(struct session *session)
{
	/* A renewal and the census may each bring the news. */
	if (session->announced) {
		log_line(LOG_WARNING, "lease lost; taking a new one lease=%" PRIx64,
			 session->lease);
		session->lease_losses++;
	}
	session->lease = 0;
	session->announced = 0;
	session->next_ms = session->settled_ms = 0;
	session->moving = false;
	session->registration.lease_found = 0;
}

static void session_log_dooms(const struct session *session, const struct census *before)
{
	for (size_t i = 0; before->revision && i < session->census.doom_count; i++) {
		const struct doom *doom = &session->census.dooms[i];

		if (doom->revision > before->revision && !census_doom(before, &doom->victim) &&
		    !identity_is(&doom->victim, &session->options->self))
			log_line(LOG_WARNING, "peer doomed node=%s boot=%s cause=%s",
				 doom->victim.node.text, doom->victim.boot,
				 schema_cause_text(doom->cause));
	}
}

static bool session_take_census(struct feed *feed, const struct etcd_result *reads,
				int64_t revision)
{
	struct session *session = feed->arg;
	struct census *census = &session->census;
	struct census before = *census;

	*census = (struct census){ .revision = revision };
	for (size_t i = 0; i < reads->count; i++)
		if (!schema_parse_census(feed->span.key, &reads->kvs[i], census))
			schema_report(&reads->kvs[i]);
	session_log_dooms(session, &before);
	census_fini(&before);

	if (census_doom(census, &session->options->self))
		session->committer.standing = STANDING_FENCED;
	else if (session->announced && revision >= session->announced && !census->damaged &&
		 !census_has(census, &session->options->self))
		session_lose_lease(session);
	return true;
}

void session_init(struct session *session, const struct node_options *options,
		  struct node_driver *driver, struct etcd_transport *transport)
{
	struct arena *arena;

	*session = (struct session){ .options = options, .driver = driver, .transport = transport };
	guard_init(&session->guard, options->cluster, &options->self);
	arena = session->guard.arena;
	session->committer = (struct committer){ .transport = transport,
						 .guard = &session->guard,
						 .run = options->run,
						 .failures = &session->failures };
	session->census_feed =
		(struct feed){ .transport = transport,
			       .span = etcd_prefix(arena,
						   schema_census_prefix(arena, options->cluster)),
			       .listed = session_take_census,
			       .arg = session,
			       .thrifty = true,
			       .failures = &session->failures };
	compactor_init(&session->compactor, transport, options->quota_bytes);
	problem_set_unreachable(&session->problem, "no reply yet");
}

void session_fini(struct session *session)
{
	committer_fini(&session->committer);
	census_fini(&session->census);
	feed_fini(&session->census_feed);
	arena_free(session->registration.arena);
	guard_fini(&session->guard);
}

struct problem session_problem(const struct session *session)
{
	struct problem problem = session->problem;

	if (session_standing(session) == STANDING_FENCED)
		problem_set(&problem, ESTALE, "this node has been fenced; %s",
			    session->options->is_mount ? "mount again" : "reboot it");
	else if (session_standing(session) != STANDING_GOOD)
		problem_set(
			&problem, EUCLEAN,
			"locking has stopped: etcd was wiped or restored, and no longer knows who "
			"holds what");
	else if (session->committer.trouble[0])
		problem_set_unreachable(&problem, session->committer.trouble);
	return problem;
}

void session_be_lenient(struct session *session)
{
	session->lenient_until_ms = session->now_ms + RETURN_MS;
}

bool session_may_doom(const struct session *session)
{
	return session->announced && session->now_ms >= session->lenient_until_ms &&
	       session->now_ms - session->renewed_ms < RENEWAL_GAP_MS &&
	       !session->committer.trouble[0];
}

static void session_fail(struct session *session, const struct problem *problem, unsigned pause_ms)
{
	if (problem->error != session->problem.error || !session->failures)
		log_line(LOG_WARNING, "locking waits reason=\"%s\"", problem->text);
	session->failures++;
	session->problem = *problem;
	session->next_ms = session->now_ms + pause_ms;
}

/* Ends a call. True if it succeeded. */
static bool session_take_reply(struct session *session, const struct etcd_reply *reply)
{
	struct problem problem;

	session->busy = false;
	if (reply->status == -ENOENT) {
		session_lose_lease(session);
	} else if (reply->status) {
		problem_set_unreachable(&problem, reply->error);
		session_fail(session, &problem, RETRY_MS);
	} else if (session->registered) {
		session->problem.error = 0;
	}
	return !reply->status;
}

static void session_send(struct session *session, struct etcd_txn *txn, etcd_reply_fn *done)
{
	session->transport->txn(session->transport, txn, done, session);
	arena_free(txn->arena);
}

const char *session_member_key(const struct session *session, struct arena *arena)
{
	return schema_node_key(arena, session->options->cluster, "node/member",
			       &session->options->self.node);
}

void session_put_member(const struct session *session, struct etcd_txn *txn, int64_t lease)
{
	etcd_put(&txn->then, session_member_key(session, txn->arena),
		 schema_member_value(txn->arena, &session->options->self, ETLM_VERSION))
		->lease = lease;
}

static void session_take_probe(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;
	struct problem problem = { 0 };

	if (!session_take_reply(session, reply))
		return;
	registration_prepare(session, reply->result.results, &problem);
	if (problem.error)
		session_fail(session, &problem, PROBE_MS);
}

static void session_hold_lease(struct session *session, int64_t lease)
{
	session->lease = lease;
	session->driver->keep_lease(session->driver, lease);
	session->renewed_ms = session->sent_ms;
}

static void session_take_lease(void *arg, const struct etcd_reply *reply)
{
	if (session_take_reply(arg, reply))
		session_hold_lease(arg, reply->lease);
}

/*
 * A daemon is at its slowest as it starts, and so is its keeper. The lease that it finds is either
 * a long one, or one that the last daemon's keeper renews.
 */
static void session_take_inheritance(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	if (!session_take_reply(session, reply))
		return;
	session_hold_lease(session, session->registration.lease_found);
	if (reply->ttl_s >= PARTING_TTL_S)
		session->settled_ms = session->now_ms + SETTLE_MS;
}

/* The long lease covers the move, and then lapses. */
static void session_leave_long_lease(struct session *session)
{
	session->announced = 0;
	session_lose_lease(session);
	session->moving = true;
}

static void session_take_presence(struct session *session, int64_t revision)
{
	session->announced = revision;
	session->present_ms = session->renewed_ms;
	session->vouched_ms = session->sent_ms;
}

static void session_take_registration(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;
	struct guard *guard = &session->guard;

	if (session_take_reply(session, reply) && reply->result.succeeded) {
		guard->format_value = arena_printf(guard->arena, "%s", guard->format_value);
		guard->generation_value = arena_printf(guard->arena, "%s", guard->generation_value);
		session->committer.revision = reply->revision;
		session->registered = true;
		session->registered_ms = session->now_ms;
		session->problem.error = 0;
		session_take_presence(session, reply->revision);
		log_line(LOG_INFO, "registered cluster=%s node=%s", session->options->cluster,
			 session->options->self.node.text);
	}
	arena_free(session->registration.arena);
	session->registration.arena = NULL;
	session->registration.txn = NULL;
}

struct etcd_txn *session_guarded_txn(const struct session *session)
{
	struct etcd_txn *txn = etcd_txn_new(arena_new());

	guard_compare(&session->guard, txn);
	guard_read(&session->guard, &txn->otherwise);
	return txn;
}

bool session_passed_guard(struct session *session, const struct etcd_reply *reply)
{
	if (!reply->result.succeeded && session_standing(session) == STANDING_GOOD)
		session->committer.standing = guard_judge(&session->guard, reply->result.results);
	return reply->result.succeeded;
}

static void session_take_announcement(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	if (!session_take_reply(session, reply) || !session_passed_guard(session, reply))
		return;
	session_take_presence(session, reply->revision);
	if (session->moving) {
		log_line(LOG_INFO, "back on a short lease lease=%" PRIx64, session->lease);
		return;
	}
	log_line(LOG_INFO, "lease regained lease=%" PRIx64, session->lease);
	/* If etcd took every lease, the others could not return before now either. */
	session_be_lenient(session);
}

/* Apart from the group commit, which a lease that lapses meanwhile would make etcd refuse. */
static void session_announce(struct session *session)
{
	struct etcd_txn *txn = session_guarded_txn(session);

	session_put_member(session, txn, session->lease);
	session_send(session, txn, session_take_announcement);
}

static void session_take_renewal(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	if (!session_take_reply(session, reply) || !session->lease)
		return;
	if (session->now_ms - session->renewed_ms >= RENEWAL_GAP_MS ||
	    session->sent_ms - session->renewed_ms >= RENEWAL_GAP_MS) {
		session_be_lenient(session);
		if (session->settled_ms)
			session->settled_ms = session->now_ms + SETTLE_MS;
	}
	session->renewed_ms = session->present_ms = session->sent_ms;
	session->next_ms = session->sent_ms + RENEW_MS;
	session->driver->keep_lease(session->driver, session->lease);
	if (session->settled_ms && session->now_ms >= session->settled_ms &&
	    !session->parting.wanted)
		session_leave_long_lease(session);
}

static void session_take_halt(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	session->halt_written = session_take_reply(session, reply);
}

/* Peers that made no commit since the snapshot cannot tell that etcd has been rewound. */
static void session_halt_cluster(struct session *session)
{
	struct etcd_txn *txn = etcd_txn_new(arena_new());
	const struct guard *guard = &session->guard;

	etcd_if_value_is(txn, guard->keys[GUARD_FORMAT], guard->format_value);
	etcd_put(&txn->then, guard->keys[GUARD_HALTED],
		 schema_halted_value(txn->arena, &session->options->self.node));
	session_send(session, txn, session_take_halt);
}

static uint64_t session_keep_membership(struct session *session)
{
	struct etcd_transport *transport = session->transport;
	enum standing standing = session_standing(session);

	/* The keeper would take our silence for a stall, and keep up the fences that we have won.
	 */
	if (standing == STANDING_FENCED && session->lease && !session->busy) {
		session->lease = 0;
		session->driver->keep_lease(session->driver, 0);
	}
	if (session->busy ||
	    (standing != STANDING_GOOD && (standing != STANDING_REWOUND || session->halt_written)))
		return NEVER_MS;
	if (session->now_ms < session->next_ms)
		return session->next_ms;

	session->busy = true;
	session->sent_ms = session->now_ms;
	if (standing == STANDING_REWOUND) {
		session_halt_cluster(session);
	} else if (!session->registered && !session->registration.txn) {
		session_send(session, registration_probe(session, arena_new()), session_take_probe);
	} else if (!session->lease && session->registration.lease_found) {
		transport->lease_renew(transport, session->registration.lease_found,
				       session_take_inheritance, session);
	} else if (!session->lease) {
		transport->lease_grant(transport, MAX(session->options->lease_s, LEASE_TTL_S),
				       session_take_lease, session);
	} else if (!session->registered) {
		session_put_member(session, session->registration.txn, session->lease);
		transport->txn(transport, session->registration.txn, session_take_registration,
			       session);
	} else if (!session->announced) {
		session_announce(session);
	} else {
		transport->lease_renew(transport, session->lease, session_take_renewal, session);
	}
	return NEVER_MS;
}

static void session_take_voucher(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	session->vouching = false;
	if (reply->status || !session_passed_guard(session, reply))
		return;
	session->vouch_due_ms = session->vouch_ms + VOUCH_MS;
	session->vouched_ms = MAX(session->vouched_ms, session->vouch_ms);
	if (session->driver->vouch)
		session->driver->vouch(session->driver, session->vouch_ms);
}

/* A renewal proves no quorum. A nested transaction goes through Raft, though it writes nothing. */
static uint64_t session_seek_voucher(struct session *session)
{
	struct etcd_txn *txn;

	if (session->vouching)
		return NEVER_MS;
	if (session->now_ms < session->vouch_due_ms)
		return session->vouch_due_ms;
	txn = session_guarded_txn(session);
	etcd_nest(&txn->then, etcd_txn_new(txn->arena));
	session->vouching = true;
	session->vouch_ms = session->now_ms;
	session->vouch_due_ms = session->now_ms + RETRY_MS;
	session_send(session, txn, session_take_voucher);
	return NEVER_MS;
}

void session_suspect_loss(struct session *session)
{
	session->doubted_revision = INT64_MAX;
}

uint64_t session_poll_feed(struct session *session, struct feed *feed)
{
	session->doubted_revision = MAX(session->doubted_revision, feed->unreached);
	feed->unreached = 0;
	return feed_poll(feed, session->committer.revision, session->now_ms);
}

static void session_take_verdict(struct commit *commit, const struct etcd_result *result)
{
	struct session *session = commit->arg;
	struct committer *committer = &session->committer;

	(void)result;
	if (committer->standing == STANDING_GOOD &&
	    committer->revision <= session->checked_revision)
		committer->standing = STANDING_REWOUND;
	session->checked_revision = 0;
	arena_free(commit->arena);
}

/* A member that lags may serve an old list, but only a rewound etcd commits at an old revision. */
static uint64_t session_settle_doubt(struct session *session)
{
	struct commit *commit;

	if (!session->doubted_revision || session->checked_revision)
		return NEVER_MS;
	session->checked_revision = session->doubted_revision;
	session->doubted_revision = 0;
	commit = commit_new(session_take_verdict, session);
	commit->txn = etcd_txn_new(commit->arena);
	committer_submit(&session->committer, commit);
	return session->now_ms;
}

uint64_t session_poll(struct session *session, bool mounted, uint64_t now_ms)
{
	uint64_t wake_ms;

	session->now_ms = now_ms;
	wake_ms = session_keep_membership(session);
	if (!session->registered || session_standing(session) != STANDING_GOOD)
		return wake_ms;
	wake_at(&wake_ms, parting_poll(session));
	if (mounted && (session->driver->vouch || session->options->is_mount))
		wake_at(&wake_ms, session_seek_voucher(session));
	wake_at(&wake_ms, session_poll_feed(session, &session->census_feed));
	wake_at(&wake_ms, session_settle_doubt(session));
	return wake_ms;
}
