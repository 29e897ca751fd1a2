// SPDX-License-Identifier: Apache-2.0
/* What only the in-memory etcd does: the faults and the back door that a test commands. */
#include <errno.h>
#include <stdio.h>

#include "model/memory_etcd.h"
#include "support/suite.h"
#include "transport/client.h"

static void advance(size_t index, enum memory_fate fate)
{
	memory_etcd_advance(backend->memory, index, fate);
}

#define expect_pending(count) ck_assert_uint_eq(memory_etcd_pending(backend->memory), count)

START_TEST(calls_are_applied_and_answered_in_the_order_chosen)
{
	struct answer *first = txn_start(txn_put("a", "1")), *second = txn_start(txn_put("a", "2"));

	advance(1, MEMORY_NORMAL);
	advance(0, MEMORY_NORMAL);
	ck_assert(!first->done && !second->done);
	advance(0, MEMORY_NORMAL);
	ck_assert(first->done && !second->done);
	ck_assert_int_eq(answer_await(second).revision, 2);
	expect_keys("a=1@3");
}
END_TEST

START_TEST(dropped_call_is_not_applied_but_a_dropped_reply_was)
{
	struct answer *call = txn_start(txn_put("a", "1")), *reply = txn_start(txn_put("b", "1"));

	advance(0, MEMORY_DROP);
	advance(0, MEMORY_NORMAL);
	advance(0, MEMORY_DROP);
	ck_assert_str_eq(call->text, "ETIMEDOUT");
	ck_assert_str_eq(reply->text, "ETIMEDOUT");
	expect_pending(0);
	expect_keys("b=1@2");
}
END_TEST

START_TEST(late_call_lands_after_its_timeout)
{
	struct answer *answer = txn_start(txn_put("a", "1"));

	advance(0, MEMORY_LATE);
	ck_assert_str_eq(answer->text, "ETIMEDOUT");
	advance(0, MEMORY_LATE);
	ck_assert_int_eq(memory_etcd_revision(backend->memory), 1);
	advance(0, MEMORY_NORMAL);
	expect_pending(0);
	expect_keys("a=1@2");
}
END_TEST

START_TEST(call_lands_after_its_transport_has_closed)
{
	struct answer *answer = txn_start(txn_put("a", "1"));

	backend->transport->close(backend->transport);
	backend->reconnect(backend);
	advance(0, MEMORY_NORMAL);
	expect_pending(0);
	expect_keys("a=1@2");
	ck_assert(!answer->done);
}
END_TEST

START_TEST(unreachable_transport_fails_calls_and_ends_watches)
{
	struct watcher *old = watcher_start(everything, 1), *new;

	memory_etcd_set_reachable(backend->transport, false);
	new = watcher_start(everything, 1);
	expect_txn(txn_put("a", "1"), "EAGAIN");
	memory_etcd_set_reachable(backend->transport, true);
	watcher_await_end(old);
	watcher_await_end(new);
	ck_assert(old->status == -EAGAIN && new->status == -EAGAIN);
	expect_keys("");
}
END_TEST

START_TEST(watch_trickles_catches_up_and_drops)
{
	struct watcher *watcher = watcher_start(etcd_key("a"), 1);

	memory_etcd_poke(backend->memory, "b", "1");
	expect_pending(0);
	memory_etcd_poke(backend->memory, "a", "1");
	memory_etcd_poke(backend->memory, "a", NULL);
	memory_etcd_poke(backend->memory, "a", "2");
	advance(0, MEMORY_TRICKLE);
	ck_assert_str_eq(watcher->log, "a=1@3");
	advance(0, MEMORY_NORMAL);
	ck_assert_str_eq(watcher->log, "a=1@3 -a@4 a=2@5");
	memory_etcd_poke(backend->memory, "a", "3");
	advance(0, MEMORY_DROP);
	ck_assert_int_eq(watcher->status, -ETIMEDOUT);
	expect_pending(0);
}
END_TEST

START_TEST(compaction_ends_a_watch_that_has_fallen_behind)
{
	struct watcher *behind = watcher_start(etcd_key("a"), 1);
	struct watcher *idle = watcher_start(etcd_key("b"), 1);

	memory_etcd_poke(backend->memory, "a", "1");
	memory_etcd_compact(backend->memory);
	memory_etcd_poke(backend->memory, "b", "1");
	watcher_await_end(behind);
	ck_assert_str_eq(behind->log, "");
	ck_assert_str_eq(watcher_await(idle, 1), "b=1@3");
}
END_TEST

START_TEST(peek_lists_a_span)
{
	const struct etcd_kv *kvs;

	ck_assert_uint_eq(memory_etcd_peek(backend->memory, everything, &kvs), 0);
	put("c", "3");
	put("b", "2");
	put("a", "1");
	ck_assert_uint_eq(memory_etcd_peek(backend->memory, (struct etcd_span){ "b", "z" }, &kvs),
			  2);
	ck_assert_str_eq(kvs[0].value, "2");
	ck_assert_str_eq(kvs[1].key, "c");
}
END_TEST

START_TEST(thousands_of_keys_stay_in_order)
{
	enum { KEYS = 5000, KEPT = 100, STRIDE = 2003 };
	const struct etcd_kv *kvs;
	char key[16];

	for (int i = 0; i < KEYS; i++) {
		snprintf(key, sizeof(key), "k%04d", i * STRIDE % KEYS);
		memory_etcd_poke(backend->memory, key, "1");
	}
	for (int count = KEYS; count; count -= count == KEYS ? KEYS - KEPT : KEPT) {
		ck_assert_uint_eq(
			memory_etcd_peek(backend->memory, (struct etcd_span){ "k", "l" }, &kvs),
			count);
		for (int i = 0; i < count; i++) {
			snprintf(key, sizeof(key), "k%04d", KEYS - count + i);
			ck_assert_str_eq(kvs[i].key, key);
		}
		for (int i = 0; i < KEYS - KEPT; i++) {
			snprintf(key, sizeof(key), "k%04d", i);
			memory_etcd_poke(backend->memory, key, NULL);
		}
	}
}
END_TEST

static void setup(void)
{
	client_setup(memory_backend_new());
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("in-memory etcd");
	TCase *tcase = tcase_create("faults");

	tcase_add_checked_fixture(tcase, setup, client_teardown);
	tcase_add_test(tcase, calls_are_applied_and_answered_in_the_order_chosen);
	tcase_add_test(tcase, dropped_call_is_not_applied_but_a_dropped_reply_was);
	tcase_add_test(tcase, late_call_lands_after_its_timeout);
	tcase_add_test(tcase, call_lands_after_its_transport_has_closed);
	tcase_add_test(tcase, unreachable_transport_fails_calls_and_ends_watches);
	tcase_add_test(tcase, watch_trickles_catches_up_and_drops);
	tcase_add_test(tcase, compaction_ends_a_watch_that_has_fallen_behind);
	tcase_add_test(tcase, peek_lists_a_span);
	tcase_add_test(tcase, thousands_of_keys_stay_in_order);
	suite_add_tcase(suite, tcase);
	return suite;
}
