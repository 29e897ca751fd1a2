// SPDX-License-Identifier: Apache-2.0
#include "node/compactor.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "lock/shard.h"

void compactor_init(struct compactor *compactor, struct etcd_transport *transport,
		    uint64_t quota_bytes)
{
	*compactor = (struct compactor){ .transport = transport, .quota_bytes = quota_bytes };
}

void compactor_note_compaction(struct compactor *compactor, int64_t revision,
			       const struct etcd_reply *reply)
{
	if (!reply->status || reply->status == -EINVAL)
		compactor->compacted = MAX(compactor->compacted, revision);
	if (reply->status)
		log_line(LOG_DEBUG, "compaction failed: %s", reply->error);
	else
		log_line(LOG_INFO, "compacted etcd revision=%" PRId64, revision);
}

static void compactor_take_compaction(void *arg, const struct etcd_reply *reply)
{
	struct compactor *compactor = arg;

	compactor->state = COMPACTOR_ANSWERED;
	compactor_note_compaction(compactor, compactor->asked, reply);
}

static void compactor_note_revision(struct compactor *compactor, int64_t revision)
{
	int64_t *revisions = compactor->revisions;

	/* A rewound etcd uses old numbers again, for changes that are new. */
	if (revision < revisions[0]) {
		memset(compactor->revisions, 0, sizeof(compactor->revisions));
		compactor->compacted = 0;
	}
	memmove(revisions + 1, revisions, COMPACTOR_KEPT_MINUTES * sizeof(*revisions));
	revisions[0] = revision;
}

void compactor_warn_if_nearly_full(struct compactor *compactor)
{
	const bool nearly_full = compactor->used_bytes >= compactor->quota_bytes / 4 * 3;

	if (nearly_full && !compactor->warned)
		log_line(LOG_WARNING,
			 "etcd is nearly full; raise its --quota-backend-bytes used=%" PRIu64
			 " quota=%" PRIu64,
			 compactor->used_bytes, compactor->quota_bytes);
	compactor->warned = nearly_full;
}

/* Daemons that keep restarting would never know a revision of five minutes ago. */
static int64_t compactor_old_revision(const struct compactor *compactor)
{
	int age = COMPACTOR_KEPT_MINUTES;

	if (compactor->used_bytes >= compactor->quota_bytes / 2)
		while (age > 1 && !compactor->revisions[age])
			age--;
	return compactor->revisions[age];
}

static void compactor_take_status(void *arg, const struct etcd_reply *reply)
{
	struct compactor *compactor = arg;

	compactor->state = COMPACTOR_ANSWERED;
	if (reply->status)
		return;
	compactor->used_bytes = reply->used_bytes;
	compactor_note_revision(compactor, reply->revision);
	compactor_warn_if_nearly_full(compactor);
	compactor->asked = compactor_old_revision(compactor);
	if (reply->used_bytes < compactor->quota_bytes / 4 ||
	    compactor->asked <= compactor->compacted)
		return;
	compactor->state = COMPACTOR_CALLING;
	compactor->transport->compact(compactor->transport, compactor->asked,
				      compactor_take_compaction, compactor);
}

uint64_t compactor_poll(struct compactor *compactor, uint64_t now_ms)
{
	/* Counted from the reply, so that a slow one cannot make a revision seem older. */
	if (compactor->state == COMPACTOR_ANSWERED) {
		compactor->state = COMPACTOR_RESTING;
		compactor->next_ms = now_ms + MINUTE_MS;
	}
	if (compactor->state == COMPACTOR_RESTING && now_ms >= compactor->next_ms) {
		compactor->state = COMPACTOR_CALLING;
		compactor->transport->status(compactor->transport, compactor_take_status,
					     compactor);
	}
	return compactor->state == COMPACTOR_RESTING ? compactor->next_ms : NEVER_MS;
}
