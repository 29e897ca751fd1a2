// SPDX-License-Identifier: Apache-2.0
#include "etcd/committer.h"

#include <stdio.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/log.h"
#include "base/must.h"
#include "etcd/schema.h"

/* With a batch's own limits, these keep a transaction within what etcd accepts by default. */
#define GROUP_COMMITS 16
#define GROUP_BYTES (1 << 20)

#define RETRY_STEP_MS 25
#define RETRY_MAX_MS 500

struct commit *commit_new(void (*done)(struct commit *, const struct etcd_result *), void *arg)
{
	struct arena *arena = arena_new();
	struct commit *commit = arena_alloc(arena, sizeof(*commit));

	*commit = (struct commit){ .arena = arena, .done = done, .arg = arg };
	return commit;
}

void committer_fini(struct committer *committer)
{
	struct commit *commit, *next;

	DL_CONCAT(committer->waiting, committer->sent);
	DL_FOREACH_SAFE(committer->waiting, commit, next)
		arena_free(commit->arena);
	arena_free(committer->group_arena);
}

void committer_submit(struct committer *committer, struct commit *commit)
{
	DL_APPEND(committer->waiting, commit);
}

static const char *committer_sequence(struct committer *committer, unsigned ahead)
{
	return schema_sequence_value(committer->group_arena, committer->sequence + ahead,
				     committer->run);
}

static void committer_form_group(struct committer *committer)
{
	const char *sequence_key = committer->guard->keys[GUARD_SEQUENCE];
	struct etcd_txn *group;
	size_t bytes = 0;

	committer->group_arena = arena_new();
	committer->group = group = etcd_txn_new(committer->group_arena);
	guard_compare(committer->guard, group);
	etcd_if_value_is(group, sequence_key, committer_sequence(committer, 0));
	guard_read(committer->guard, &group->otherwise);

	while (committer->waiting && group->then.count < GROUP_COMMITS) {
		struct commit *commit = committer->waiting;

		bytes += etcd_txn_bytes(commit->txn);
		if (committer->sent &&
		    (bytes > GROUP_BYTES || commit->alone || committer->sent->alone))
			break;
		DL_DELETE(committer->waiting, commit);
		DL_APPEND(committer->sent, commit);
		etcd_nest(&group->then, commit->txn);
	}
	etcd_put(&group->then, sequence_key, committer_sequence(committer, 1));
}

/* GOOD if the comparisons failed only because an earlier copy of this transaction has landed. */
static enum standing committer_judge(struct committer *committer, const struct etcd_result *reads)
{
	enum standing standing = guard_judge(committer->guard, reads);

	if (standing == STANDING_GOOD &&
	    !guard_read_is(&reads[GUARD_SEQUENCE], committer_sequence(committer, 1)))
		return STANDING_REWOUND;
	return standing;
}

static void committer_end_group(struct committer *committer, const struct etcd_result *results)
{
	struct commit *sent = committer->sent;
	struct commit *commit, *next;

	committer->sent = NULL;
	committer->group = NULL;
	arena_free(committer->group_arena);
	committer->group_arena = NULL;
	DL_FOREACH_SAFE(sent, commit, next)
		commit->done(commit, results ? results++ : NULL);
}

static void committer_take_reply(void *arg, const struct etcd_reply *reply)
{
	struct committer *committer = arg;

	committer->in_flight = false;
	if (reply->status) {
		if (!committer->attempts_failed++)
			log_line(LOG_WARNING, "commit failed; trying again error=\"%s\"",
				 reply->error);
		snprintf(committer->trouble, sizeof(committer->trouble), "%s", reply->error);
		committer->failed_ms = 0;
		++*committer->failures;
		return;
	}
	if (committer->attempts_failed)
		log_line(LOG_INFO, "commits resume attempts=%u", committer->attempts_failed + 1);
	committer->attempts_failed = 0;
	committer->trouble[0] = '\0';

	if (!reply->result.succeeded && committer->standing == STANDING_GOOD)
		committer->standing = committer_judge(committer, reply->result.results);
	if (committer->standing == STANDING_GOOD) {
		committer->sequence++;
		committer->commits++;
		committer->revision = reply->revision;
	}
	committer_end_group(committer, reply->result.succeeded ? reply->result.results : NULL);
}

uint64_t committer_poll(struct committer *committer, uint64_t now_ms)
{
	if (committer->in_flight || (!committer->group && !committer->waiting))
		return UINT64_MAX;
	if (committer->standing != STANDING_GOOD) {
		DL_CONCAT(committer->sent, committer->waiting);
		committer->waiting = NULL;
		committer_end_group(committer, NULL);
		return now_ms;
	}
	if (committer->attempts_failed) {
		uint64_t pause_ms =
			MIN((committer->attempts_failed - 1ULL) * RETRY_STEP_MS, RETRY_MAX_MS);

		if (!committer->failed_ms)
			committer->failed_ms = now_ms;
		if (now_ms < committer->failed_ms + pause_ms)
			return committer->failed_ms + pause_ms;
	}
	if (!committer->group)
		committer_form_group(committer);
	committer->in_flight = true;
	committer->transport->txn(committer->transport, committer->group, committer_take_reply,
				  committer);
	return UINT64_MAX;
}
