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
#define OP_OVERHEAD_BYTES 32

#define RETRY_STEP_MS 25
#define RETRY_MAX_MS 500

void committer_init(struct committer *committer, struct etcd_transport *transport,
		    const struct commit_guard *guard, int64_t revision)
{
	struct arena *arena = arena_new();

	*committer = (struct committer){
		.transport = transport,
		.arena = arena,
		.guard = *guard,
		.format_key = schema_format_key(arena, guard->cluster),
		.generation_key = schema_node_key(arena, guard->cluster, "gen", &guard->node),
		.sequence_key = schema_node_key(arena, guard->cluster, "seq", &guard->node),
		.revision = revision,
	};
	committer->guard.format = arena_printf(arena, "%s", guard->format);
	committer->guard.generation = arena_printf(arena, "%s", guard->generation);
}

void committer_fini(struct committer *committer)
{
	struct commit *commit, *next;

	DL_CONCAT(committer->waiting, committer->sent);
	DL_FOREACH_SAFE(committer->waiting, commit, next)
		arena_free(commit->arena);
	arena_free(committer->group_arena);
	arena_free(committer->arena);
}

void committer_submit(struct committer *committer, struct commit *commit)
{
	DL_APPEND(committer->waiting, commit);
}

static size_t span_bytes(struct etcd_span span)
{
	return OP_OVERHEAD_BYTES + (span.key ? strlen(span.key) : 0) +
	       (span.end ? strlen(span.end) : 0);
}

static size_t txn_bytes(const struct etcd_txn *txn)
{
	const struct etcd_branch *branches[] = { &txn->then, &txn->otherwise };
	size_t bytes = 0;

	for (const struct etcd_compare *compare = txn->compares; compare; compare = compare->next)
		bytes += span_bytes(compare->span);
	for (size_t i = 0; i < ARRAY_SIZE(branches); i++)
		for (const struct etcd_op *op = branches[i]->first; op; op = op->next)
			bytes += span_bytes(op->span) + (op->value ? strlen(op->value) : 0) +
				 (op->nested ? txn_bytes(op->nested) : 0);
	return bytes;
}

static const char *committer_sequence(struct committer *committer, unsigned ahead)
{
	return schema_sequence_value(committer->group_arena, committer->guard.sequence + ahead,
				     committer->guard.run);
}

static void committer_form_group(struct committer *committer)
{
	struct etcd_txn *group;
	size_t bytes = 0;

	committer->group_arena = arena_new();
	committer->group = group = etcd_txn_new(committer->group_arena);
	etcd_if_value_is(group, committer->format_key, committer->guard.format);
	etcd_if_value_is(group, committer->generation_key, committer->guard.generation);
	etcd_if_value_is(group, committer->sequence_key, committer_sequence(committer, 0));
	etcd_get(&group->otherwise, etcd_key(committer->format_key));
	etcd_get(&group->otherwise, etcd_key(committer->generation_key));
	etcd_get(&group->otherwise, etcd_key(committer->sequence_key));

	while (committer->waiting && group->then.count < GROUP_COMMITS) {
		struct commit *commit = committer->waiting;

		bytes += txn_bytes(commit->txn);
		if (committer->sent && bytes > GROUP_BYTES)
			break;
		DL_DELETE(committer->waiting, commit);
		DL_APPEND(committer->sent, commit);
		etcd_nest(&group->then, commit->txn);
	}
	etcd_put(&group->then, committer->sequence_key, committer_sequence(committer, 1));
}

static bool read_is(const struct etcd_result *read, const char *value)
{
	return read->count && !strcmp(read->kvs[0].value, value);
}

/* NULL if the guard failed only because an earlier copy of this transaction has landed. */
static const char *committer_explain_guard(struct committer *committer,
					   const struct etcd_result *reads)
{
	if (!read_is(&reads[0], committer->guard.format))
		return "etcd no longer holds the cluster that this node joined";
	if (!read_is(&reads[1], committer->guard.generation))
		return "this node's generation in etcd has changed";
	if (!read_is(&reads[2], committer_sequence(committer, 1)))
		return "etcd has lost this node's commits, or another machine uses its name";
	return NULL;
}

static void committer_finish_group(struct committer *committer, const struct etcd_reply *reply)
{
	const struct etcd_result *result = reply->result.results;
	struct commit *sent = committer->sent;
	struct commit *commit, *next;

	committer->guard.sequence++;
	committer->commits++;
	committer->revision = reply->revision;
	committer->sent = NULL;
	committer->group = NULL;
	arena_free(committer->group_arena);
	committer->group_arena = NULL;
	DL_FOREACH_SAFE(sent, commit, next)
		commit->done(commit, reply->result.succeeded ? result++ : NULL, reply->revision);
}

static void committer_take_reply(void *arg, const struct etcd_reply *reply)
{
	struct committer *committer = arg;

	committer->in_flight = false;
	if (reply->status) {
		if (!committer->failures++)
			log_line(LOG_WARNING, "commit failed; trying again error=\"%s\"",
				 reply->error);
		snprintf(committer->trouble, sizeof(committer->trouble), "%s", reply->error);
		committer->failed_ms = 0;
		return;
	}
	if (committer->failures)
		log_line(LOG_INFO, "commits resume attempts=%u", committer->failures + 1);
	committer->failures = 0;
	committer->trouble[0] = '\0';

	if (!reply->result.succeeded)
		committer->halted = committer_explain_guard(committer, reply->result.results);
	if (committer->halted)
		log_line(LOG_ERROR, "locking has stopped: %s", committer->halted);
	else
		committer_finish_group(committer, reply);
}

uint64_t committer_poll(struct committer *committer, uint64_t now_ms)
{
	if (committer->in_flight || committer->halted || (!committer->group && !committer->waiting))
		return UINT64_MAX;
	if (committer->failures) {
		uint64_t pause_ms = MIN((committer->failures - 1ULL) * RETRY_STEP_MS, RETRY_MAX_MS);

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
