// SPDX-License-Identifier: Apache-2.0
/* What transactions compare, read and write. A new etcd is at revision 1. */
#include <string.h>

#include "base/must.h"
#include "transport/client.h"
#include "transport/conformance.h"

START_TEST(reads_list_spans_in_key_order_up_to_the_limit)
{
	struct etcd_txn *txn = txn_get(etcd_prefix(arena, "d/"));

	put("d/b", "1");
	put("d0", "2");
	put("d/a", "");
	put("d", "3");
	etcd_get(&txn->then, etcd_prefix(arena, "d/"))->limit = 1;
	etcd_get(&txn->then, etcd_prefix(arena, "d/"))->limit = 2;
	etcd_get(&txn->then, etcd_key("d"));
	etcd_get(&txn->then, etcd_key("e"));
	etcd_get(&txn->then, (struct etcd_span){ "e", "a" });
	expect_txn(txn, "then([d/a=@4 d/b=1@2] [d/a=@4 +1] [d/a=@4 d/b=1@2] [d=3@5] [] [])");
}
END_TEST

START_TEST(revision_rises_once_and_only_on_a_change)
{
	struct etcd_txn *both = txn_put("a", "1"), *refused = txn_put("c", "1");

	etcd_put(&both->then, "b", "1");
	etcd_if_empty(refused, everything);
	ck_assert_int_eq(txn_run(etcd_txn_new(arena)).revision, 1);
	ck_assert_int_eq(txn_run(both).revision, 2);
	ck_assert_int_eq(txn_run(refused).revision, 2);
	ck_assert_int_eq(txn_run(txn_get(everything)).revision, 2);
	ck_assert_int_eq(txn_run(txn_delete(etcd_key("c"))).revision, 2);
	/* The same value again is still a change. */
	ck_assert_int_eq(txn_run(txn_put("a", "1")).revision, 3);
	expect_keys("a=1@3 b=1@2");
	ck_assert_int_eq(txn_run(txn_delete(everything)).revision, 4);
}
END_TEST

START_TEST(comparisons_hold_for_every_key_in_the_span)
{
	static const struct {
		struct etcd_compare compare;
		bool passes;
	} rows[] = {
		{ { ETCD_UNCHANGED_SINCE, { "a", "c" }, .revision = 3 }, true },
		{ { ETCD_UNCHANGED_SINCE, { "a", "c" }, .revision = 2 }, false },
		{ { ETCD_UNCHANGED_SINCE, { "a", "b" }, .revision = 2 }, true },
		{ { ETCD_UNCHANGED_SINCE, { "a", NULL }, .revision = 0 }, false },
		{ { ETCD_UNCHANGED_SINCE, { "a", NULL }, .revision = INT64_MAX }, true },
		/* A deletion goes unseen. */
		{ { ETCD_UNCHANGED_SINCE, { "c", "d" }, .revision = 0 }, true },
		{ { ETCD_WRITTEN_AT, { "a", NULL }, .revision = 2 }, true },
		{ { ETCD_WRITTEN_AT, { "a", NULL }, .revision = 3 }, false },
		{ { ETCD_WRITTEN_AT, { "a", NULL }, .revision = 0 }, false },
		{ { ETCD_WRITTEN_AT, { "c", NULL }, .revision = 4 }, false },
		{ { ETCD_WRITTEN_AT, { "c", "z" }, .revision = 0 }, true },
		{ { ETCD_WRITTEN_AT, { "b", "z" }, .revision = 0 }, false },
		{ { ETCD_VALUE_IS, { "a", NULL }, .value = "1" }, true },
		{ { ETCD_VALUE_IS, { "a", NULL }, .value = "10" }, false },
		{ { ETCD_VALUE_IS, { "a", NULL }, .value = "" }, false },
		{ { ETCD_VALUE_IS, { "b", NULL }, .value = "" }, true },
		{ { ETCD_VALUE_IS, { "c", NULL }, .value = "" }, false },
		{ { ETCD_EXISTS, { "b", NULL }, .revision = 0 }, true },
		{ { ETCD_EXISTS, { "c", NULL }, .revision = 0 }, false },
	};

	put("a", "1");
	put("b", "");
	put("c", "1");
	expect_txn(txn_delete(etcd_key("c")), "then(.)");
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct etcd_compare compare = rows[i].compare;
		struct etcd_txn txn = { .compares = &compare, .compare_count = 1 };

		ck_assert_msg((txn_run(&txn).text[0] == 't') == rows[i].passes, "row %zu", i);
	}
}
END_TEST

START_TEST(one_failed_comparison_takes_the_other_branch)
{
	struct etcd_txn *txn = txn_get(etcd_key("b"));

	put("a", "1");
	etcd_put(&txn->otherwise, "b", "2");
	etcd_if_value_is(txn, "a", "1");
	etcd_if_written_at(txn, "b", 3);
	etcd_if_unchanged_since(txn, etcd_key("a"), 2);
	expect_txn(txn, "else(.)");
	expect_txn(txn, "then([b=2@3])");
}
END_TEST

START_TEST(reads_see_earlier_writes_of_their_transaction)
{
	struct etcd_txn *txn = txn_get(everything);

	put("a", "1");
	etcd_put(&txn->then, "b", "2");
	etcd_get(&txn->then, everything);
	etcd_delete(&txn->then, etcd_key("a"));
	etcd_nest(&txn->then, txn_get(everything));
	expect_txn(txn, "then([a=1@2] . [a=1@2 b=2@3] . then([b=2@3]))");
}
END_TEST

START_TEST(nested_comparisons_see_the_state_before_the_transaction)
{
	struct etcd_txn *txn = txn_put("new", "1");
	struct etcd_txn *nested = txn_get(everything);

	put("old", "1");
	etcd_delete(&txn->then, etcd_key("old"));
	etcd_if_empty(nested, etcd_key("new"));
	etcd_if_value_is(nested, "old", "1");
	etcd_nest(&txn->then, nested);
	expect_txn(txn, "then(. . then([new=1@3]))");
}
END_TEST

#define SIBLINGS 7

/* Each transaction passes or fails by its number, and its two branches differ in shape. */
static struct etcd_txn *tree(unsigned depth, unsigned number, const char **expected, size_t *puts)
{
	struct etcd_txn *txn = etcd_txn_new(arena);
	bool passes = number % 3 != 1;
	struct etcd_branch *taken = passes ? &txn->then : &txn->otherwise;
	struct etcd_branch *skipped = passes ? &txn->otherwise : &txn->then;
	const char *key = arena_printf(arena, "k%u", number);

	etcd_if_written_at(txn, key, passes ? 0 : 1);
	etcd_nest(skipped, txn_put(key, "wrong"));
	*expected = arena_printf(arena, "%s%s(", *expected, passes ? "then" : "else");
	for (unsigned i = 1; depth && i <= SIBLINGS - number % 2; i++) {
		etcd_nest(taken, tree(depth - 1, number * 10 + i, expected, puts));
		*expected = arena_printf(arena, "%s ", *expected);
	}
	etcd_put(taken, key, "right");
	etcd_get(taken, etcd_key(key));
	*expected = arena_printf(arena, "%s. [%s=right@2])", *expected, key);
	++*puts;
	return txn;
}

START_TEST(siblings_three_deep_succeed_or_fail_one_by_one)
{
	struct watcher *watcher = watcher_start(everything, 1);
	const char *expected = "";
	size_t puts = 0;
	struct etcd_txn *txn = tree(3, 0, &expected, &puts);

	ck_assert(strcmp(txn_run(txn).text, expected) == 0);
	ck_assert_ptr_null(strstr(watcher_await(watcher, puts), "wrong"));
	ck_assert_uint_eq(watcher->count, puts);
}
END_TEST

START_TEST(nested_transaction_may_delete_in_one_branch_what_the_other_puts)
{
	for (int put_first = 0; put_first < 2; put_first++) {
		struct etcd_txn *toggle = etcd_txn_new(arena), *txn = etcd_txn_new(arena);

		if (put_first)
			etcd_if_empty(toggle, etcd_key("a"));
		else
			etcd_if_value_is(toggle, "a", "1");
		etcd_put(put_first ? &toggle->then : &toggle->otherwise, "a", "1");
		etcd_delete(put_first ? &toggle->otherwise : &toggle->then, etcd_key("a"));
		etcd_nest(&txn->then, toggle);
		etcd_get(&txn->then, everything);
		expect_txn(txn, put_first ? "then(then(.) [a=1@4])" : "then(else(.) [a=1@2])");
		expect_txn(txn, put_first ? "then(else(.) [])" : "then(then(.) [])");
	}
}
END_TEST

START_TEST(transaction_need_not_outlive_the_call)
{
	struct arena *brief = arena_new();
	struct etcd_txn *txn = etcd_txn_new(brief);
	struct answer answer = { 0 };

	etcd_if_empty(txn, etcd_prefix(brief, "a"));
	etcd_put(&txn->then, arena_printf(brief, "a"), arena_printf(brief, "1"));
	backend->transport->txn(backend->transport, txn, answer_note, &answer);
	arena_free(brief);
	ck_assert_int_eq(answer_await(&answer).status, 0);
	expect_keys("a=1@2");
}
END_TEST

START_TEST(one_of_many_rivals_wins)
{
	struct etcd_txn *txn = txn_put("lock", "mine");
	struct answer *answers[200];
	unsigned winners = 0;

	etcd_if_empty(txn, etcd_key("lock"));
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		answers[i] = txn_start(txn);
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		ck_assert_int_eq(answer_await(answers[i]).revision, 2);
		winners += strcmp(answers[i]->text, "then(.)") == 0;
	}
	ck_assert_uint_eq(winners, 1);
}
END_TEST

static void read_back(void *answer, const struct etcd_reply *reply)
{
	ck_assert_int_eq(reply->status, 0);
	backend->transport->txn(backend->transport, ((struct answer *)answer)->txn, answer_note,
				answer);
}

START_TEST(callback_may_make_a_call)
{
	struct answer answer = { .txn = txn_get(everything) };

	backend->transport->txn(backend->transport, txn_put("a", "1"), read_back, &answer);
	ck_assert_str_eq(answer_await(&answer).text, "then([a=1@2])");
}
END_TEST

START_TEST(close_abandons_calls_and_watches)
{
	struct watcher *watcher = watcher_start(everything, 1);
	struct answer *answer = txn_start(txn_get(everything));
	struct answer renewal = { 0 };

	backend->transport->lease_renew(backend->transport, 1, answer_note, &renewal);
	backend->transport->close(backend->transport);
	backend->reconnect(backend);
	put("a", "1");
	ck_assert_str_eq(watcher_await(watcher_start(everything, 1), 1), "a=1@2");
	ck_assert(!answer->done && !renewal.done && !watcher->count && !watcher->status);
}
END_TEST

static void close_transport(void *answer, const struct etcd_reply *reply)
{
	backend->transport->close(backend->transport);
	answer_note(answer, reply);
}

START_TEST(callback_may_close_the_transport)
{
	struct answer answer = { 0 };

	backend->transport->txn(backend->transport, txn_put("a", "1"), close_transport, &answer);
	ck_assert_int_eq(answer_await(&answer).status, 0);
	backend->reconnect(backend);
	expect_keys("a=1@2");
}
END_TEST

void add_txn_cases(TCase *tcase)
{
	tcase_add_test(tcase, reads_list_spans_in_key_order_up_to_the_limit);
	tcase_add_test(tcase, revision_rises_once_and_only_on_a_change);
	tcase_add_test(tcase, comparisons_hold_for_every_key_in_the_span);
	tcase_add_test(tcase, one_failed_comparison_takes_the_other_branch);
	tcase_add_test(tcase, reads_see_earlier_writes_of_their_transaction);
	tcase_add_test(tcase, nested_comparisons_see_the_state_before_the_transaction);
	tcase_add_test(tcase, siblings_three_deep_succeed_or_fail_one_by_one);
	tcase_add_test(tcase, nested_transaction_may_delete_in_one_branch_what_the_other_puts);
	tcase_add_test(tcase, transaction_need_not_outlive_the_call);
	tcase_add_test(tcase, one_of_many_rivals_wins);
	tcase_add_test(tcase, callback_may_make_a_call);
	tcase_add_test(tcase, close_abandons_calls_and_watches);
	tcase_add_test(tcase, callback_may_close_the_transport);
}
