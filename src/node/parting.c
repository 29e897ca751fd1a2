// SPDX-License-Identifier: Apache-2.0
/*
 * Before a planned stop, moves the member key to a lease that outlasts a restart by itself. The
 * short lease is renewed as before, so the node stays a member whether or not the move lands.
 */
#include <errno.h>
#include <sys/param.h>

#include "cluster/timeouts.h"
#include "node/session.h"

#define RETRY_MS 100

/* Ends a call. True if it succeeded. */
static bool parting_take_reply(struct session *session, const struct etcd_reply *reply)
{
	session->parting.busy = false;
	if (reply->status)
		session->parting.retry_ms = session->now_ms + RETRY_MS;
	if (reply->status == -ENOENT)
		session->parting.lease = 0;
	return !reply->status;
}

static void parting_take_lease(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	if (parting_take_reply(session, reply))
		session->parting.lease = reply->lease;
}

/* If the key had changed, an earlier try has landed or the short lease was lost. */
static void parting_take_move(void *arg, const struct etcd_reply *reply)
{
	struct session *session = arg;

	if (!parting_take_reply(session, reply))
		return;
	if (session_passed_guard(session, reply) && session->announced)
		session->announced = MAX(session->announced, reply->revision);
	session->parting.done = true;
}

static void parting_move(struct session *session)
{
	struct etcd_txn *txn = session_guarded_txn(session);

	/* A late copy must not take the key off the lease that the next daemon renews. */
	etcd_if_written_at(txn, session_member_key(session, txn->arena), session->announced);
	session_put_member(session, txn, session->parting.lease);
	session->transport->txn(session->transport, txn, parting_take_move, session);
	arena_free(txn->arena);
}

uint64_t parting_poll(struct session *session)
{
	struct parting *parting = &session->parting;

	if (!parting->wanted || parting->done || parting->busy || !session->announced)
		return NEVER_MS;
	if (session->now_ms < parting->retry_ms)
		return parting->retry_ms;
	parting->busy = true;
	if (parting->lease)
		parting_move(session);
	else
		session->transport->lease_grant(session->transport, PARTING_TTL_S,
						parting_take_lease, session);
	return NEVER_MS;
}
