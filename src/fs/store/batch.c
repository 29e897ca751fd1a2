// SPDX-License-Identifier: Apache-2.0
#include "fs/store/batch.h"

#include <sys/param.h>
#include <utlist.h>

#include "base/must.h"
#include "fs/store/store.h"

/* etcd's limit applies to the sum of the longest lists along a path of nested transactions. */
#define COMMITTER_OPS 17
#define GROUPS 8
#define NOTICES 2
#define GROUP_CHANGES 32
#define RECEIPT_OPS 1
_Static_assert(COMMITTER_OPS + GROUPS + NOTICES + GROUP_CHANGES + CHANGE_MAX_OPS + RECEIPT_OPS +
			       CHANGE_MAX_NESTED_OPS <=
		       ETCD_MAX_OPS,
	       "a full commit must fit");

#define BATCH_BYTES ((size_t)768 * 1024)
#define CHANGES_CONSIDERED (2 * GROUPS * GROUP_CHANGES)

struct subjects {
	uint64_t list[CHANGES_CONSIDERED * CHANGE_MAX_SUBJECTS];
	size_t count;
};

/* False if one of them was there already. */
static bool subjects_add(struct subjects *subjects, const struct change *change)
{
	bool all_new = true;

	for (unsigned i = 0; i < change->subject_count; i++) {
		size_t at = 0;

		while (at < subjects->count && subjects->list[at] != change->subjects[i])
			at++;
		if (at < subjects->count)
			all_new = false;
		else
			subjects->list[subjects->count++] = change->subjects[i];
	}
	return all_new;
}

static size_t length_of(const char *text)
{
	return text ? strlen(text) : 0;
}

/* Moves changes from .waiting to .sent. None overtakes another of the same subject. */
static void batch_choose(struct store *store)
{
	struct change *change, *next;
	size_t considered = 0, chosen = 0, bytes = 0;
	struct subjects subjects;

	subjects.count = 0;
	DL_FOREACH_SAFE(store->waiting, change, next) {
		if (considered++ == CHANGES_CONSIDERED || chosen == GROUPS * GROUP_CHANGES)
			break;
		if (!subjects_add(&subjects, change))
			continue;
		bytes += etcd_txn_bytes(change->txn) + length_of(change->moved);
		if (chosen++ && bytes > BATCH_BYTES)
			break;
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list is sound. */
		DL_DELETE(store->waiting, change);
		DL_APPEND(store->sent, change);
		store->waiting_count--;
		change->state = CHANGE_SENT;
	}
}

static const char *batch_key(const struct store *store, struct arena *arena, const char *table)
{
	return arena_printf(arena, "%s%s%s", store->prefix, table,
			    store->session->options->self.node.text);
}

static const char *notice_of(const struct change *change, bool moved)
{
	return moved ? change->moved : change->released;
}

static void batch_put_notice(const struct store *store, struct etcd_branch *branch, bool moved)
{
	const struct change *change;
	size_t size = 0;
	char *text, *end;

	DL_FOREACH(store->sent, change)
		size += length_of(notice_of(change, moved));
	if (!size)
		return;
	text = end = arena_alloc(branch->arena, size + 1);
	DL_FOREACH(store->sent, change)
		if (notice_of(change, moved))
			end = stpcpy(end, notice_of(change, moved));
	etcd_put(branch, batch_key(store, branch->arena, moved ? FS_MOVED : FS_RELEASED), text);
}

static struct etcd_txn *batch_encode(const struct store *store, struct arena *arena)
{
	struct etcd_txn *txn = etcd_txn_new(arena), *group = NULL;
	struct change *change;
	unsigned receipts = 0;

	DL_FOREACH(store->sent, change) {
		if (!group || group->then.count == GROUP_CHANGES) {
			group = etcd_txn_new(arena);
			etcd_nest(&txn->then, group);
		}
		if (change->txn->compares && !change->witness) {
			const char *receipts_key = batch_key(store, change->arena, FS_RECEIPTS);

			change->witness =
				arena_printf(change->arena, "%s/%u", receipts_key, receipts++);
			etcd_put(&change->txn->then, change->witness, FS_MARK);
		}
		etcd_nest(&group->then, change->txn);
	}
	batch_put_notice(store, &txn->then, true);
	batch_put_notice(store, &txn->then, false);
	return txn;
}

static void batch_take_reply(struct commit *commit, const struct etcd_result *result)
{
	struct store *store = commit->arg;
	struct change *change;
	size_t index = 0;

	store->revision = MAX(store->revision, store->session->committer.revision);
	store->batch = result ? BATCH_ANSWERED : BATCH_UNANSWERED;
	for (change = result ? store->sent : NULL; change; change = change->next, index++) {
		const struct etcd_result *own =
			&result->results[index / GROUP_CHANGES].results[index % GROUP_CHANGES];

		change->succeeded = own->succeeded;
		change->revision = store->session->committer.revision;
		change->reads = etcd_copy_result(change->arena, own).results;
	}
	arena_free(commit->arena);
	fiber_wake(&store->work);
}

static void repeat_gets(struct etcd_branch *to, const struct etcd_branch *from, const char *filler)
{
	for (const struct etcd_op *op = from->first; op; op = op->next)
		etcd_get(to, op->kind == ETCD_GET ? op->span : etcd_key(filler))->limit = op->limit;
	etcd_get(to, etcd_key(filler));
}

/* The commit has landed, after revision @before, but its reply was lost. */
static void change_settle(struct store *store, struct change *change, int64_t before)
{
	struct arena *arena = change->arena;
	struct etcd_txn *probe = etcd_txn_new(arena);
	struct etcd_reply reply;

	change->revision = store->session->committer.revision;
	if (change->witness) {
		etcd_if_unchanged_since(probe, etcd_key(change->witness), before);
		repeat_gets(&probe->then, &change->txn->otherwise, change->witness);
		repeat_gets(&probe->otherwise, &change->txn->then, change->witness);
	} else {
		repeat_gets(&probe->then, &change->txn->then,
			    fs_key(arena, store->prefix, FS_SUPER));
	}
	if (store_read(store, probe, &reply))
		return;
	change->reads = reply.result.results;
	change->succeeded = !change->witness || !reply.result.succeeded;
	if (change->witness && change->succeeded)
		change->revision = change->reads[reply.result.count - 1].kvs->revision;
}

static void batch_commit(struct store *store)
{
	struct commit *commit = commit_new(batch_take_reply, store);
	const int64_t before = store->revision;
	struct change *change, *next;

	batch_choose(store);
	commit->txn = batch_encode(store, commit->arena);
	store->batch = BATCH_SENT;
	store->commits++;
	committer_submit(&store->session->committer, commit);
	while (store->batch == BATCH_SENT && !store->failed)
		fiber_wait(&store->work, FIBER_FOREVER);
	if (session_standing(store->session) != STANDING_GOOD)
		store_fail(store);

	for (change = store->sent; change && store->batch == BATCH_UNANSWERED;
	     change = change->next)
		change_settle(store, change, before);
	if (store->failed)
		return;
	DL_FOREACH_SAFE(store->sent, change, next) {
		change->state = CHANGE_DONE;
		fiber_wake(&change->done);
	}
	store->sent = NULL;
}

void batches_run(void *arg)
{
	struct store *store = arg;

	while (!store->failed) {
		const struct change *change;

		store->due_ms = FIBER_FOREVER;
		DL_FOREACH(store->waiting, change) {
			store->due_ms = MIN(store->due_ms, change->due_ms);
			if (store->due_ms <= fibers_now_ms(store->fibers))
				break;
		}
		if (store->held)
			fiber_wait(&store->work, FIBER_FOREVER);
		else if (store->due_ms <= fibers_now_ms(store->fibers))
			batch_commit(store);
		else
			fiber_wait(&store->work, store->due_ms);
	}
}
