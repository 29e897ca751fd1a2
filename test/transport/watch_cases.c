// SPDX-License-Identifier: Apache-2.0
/* What watches report, and how they end. */
#include "transport/client.h"
#include "transport/conformance.h"

START_TEST(watch_reports_its_span_from_its_revision_on)
{
	struct etcd_txn *txn = txn_put("d/z", "3");
	struct watcher *prefix, *key, *future;

	put("d/a", "1");
	put("d/b", "2");
	prefix = watcher_start(etcd_prefix(arena, "d/"), 3);
	key = watcher_start(etcd_key("d"), 1);
	future = watcher_start(everything, 5);
	ck_assert_str_eq(watcher_await(prefix, 1), "d/b=2@3");

	etcd_put(&txn->then, "d0", "3");
	etcd_delete(&txn->then, (struct etcd_span){ "d/a", "d/c" });
	expect_txn(txn, "then(. . .)");
	put("d", "4");
	ck_assert_str_eq(watcher_await(prefix, 4), "d/b=2@3 d/z=3@4 -d/a@4 -d/b@4");
	ck_assert_str_eq(watcher_await(key, 1), "d=4@5");
	ck_assert_str_eq(watcher_await(future, 1), "d=4@5");
}
END_TEST

/* etcd sends history a thousand revisions at a time. */
START_TEST(watch_catches_up_on_a_long_history)
{
	const size_t revisions = 1100;
	struct etcd_txn *txn = txn_put("a", "");
	struct watcher *watcher;

	etcd_put(&txn->then, "b", "");
	for (size_t i = 0; i < revisions; i++)
		expect_txn(txn, "then(. .)");
	watcher = watcher_start(everything, 1);
	watcher_await(watcher, 2 * revisions);
	ck_assert_uint_eq(watcher->count, 2 * revisions);
	ck_assert_int_eq(watcher->revision, (int64_t)revisions + 1);
}
END_TEST

START_TEST(compaction_ends_only_a_watch_that_needs_the_history)
{
	struct watcher *current = watcher_start(everything, 1), *late;

	put("a", "1");
	put("a", "2");
	watcher_await(current, 2);
	ck_assert_int_eq(store_compact(3).status, 0);
	late = watcher_start(everything, 2);
	watcher_await_end(late);
	ck_assert_int_lt(late->status, 0);
	ck_assert_uint_eq(late->count, 0);

	put("a", "3");
	ck_assert_str_eq(watcher_await(current, 3), "a=1@2 a=2@3 a=3@4");
	ck_assert_str_eq(watcher_await(watcher_start(everything, 4), 1), "a=3@4");
}
END_TEST

START_TEST(unwatch_silences_a_watch_at_any_stage)
{
	struct watcher *unborn = watcher_start(everything, 1);
	struct watcher *running = watcher_start(everything, 1);
	struct watcher *witness = watcher_start(everything, 1);

	backend->transport->unwatch(backend->transport, unborn->watch);
	put("a", "1");
	watcher_await(running, 1);
	backend->transport->unwatch(backend->transport, running->watch);
	put("a", "2");
	ck_assert_str_eq(watcher_await(witness, 2), "a=1@2 a=2@3");
	ck_assert(!unborn->count && !unborn->status);
	ck_assert(running->count == 1 && !running->status);
}
END_TEST

static void note_and_unwatch(void *watcher, int status, const struct etcd_kv *events, size_t count)
{
	backend->transport->unwatch(backend->transport, ((struct watcher *)watcher)->watch);
	watcher_note(watcher, status, events, count);
}

START_TEST(watch_may_end_itself_in_its_callback)
{
	struct watcher watcher = { .log = "" };

	watcher.watch = backend->transport->watch(backend->transport, everything, 1,
						  note_and_unwatch, &watcher);
	put("a", "1");
	watcher_await(&watcher, 1);
	put("a", "2");
	watcher_await(watcher_start(everything, 3), 1);
	ck_assert_str_eq(watcher.log, "a=1@2");
	ck_assert_int_eq(watcher.status, 0);
}
END_TEST

void add_watch_cases(TCase *tcase)
{
	tcase_add_test(tcase, watch_reports_its_span_from_its_revision_on);
	tcase_add_test(tcase, watch_catches_up_on_a_long_history);
	tcase_add_test(tcase, compaction_ends_only_a_watch_that_needs_the_history);
	tcase_add_test(tcase, unwatch_silences_a_watch_at_any_stage);
	tcase_add_test(tcase, watch_may_end_itself_in_its_callback);
}
