// SPDX-License-Identifier: Apache-2.0
/* Which transactions etcd refuses, and which it only seems likely to. */
#include <string.h>

#include "base/must.h"
#include "transport/client.h"
#include "transport/conformance.h"

#define KIB ((size_t)1024)

static void pad(struct etcd_branch *branch, size_t count)
{
	while (branch->count < count)
		etcd_get(branch, etcd_key("a"));
}

static bool accepted(const struct etcd_txn *txn)
{
	struct answer answer = txn_run(txn);

	if (answer.status)
		ck_assert_str_eq(answer.text, "EINVAL");
	return !answer.status;
}

START_TEST(each_list_holds_128)
{
	for (size_t longest = 0; longest < 3; longest++) {
		struct etcd_txn *txn = etcd_txn_new(arena);

		while (txn->compare_count < ETCD_MAX_OPS)
			etcd_if_empty(txn, etcd_key("a"));
		pad(&txn->then, ETCD_MAX_OPS);
		pad(&txn->otherwise, ETCD_MAX_OPS);
		ck_assert(accepted(txn));
		if (longest == 0)
			etcd_if_empty(txn, etcd_key("a"));
		else
			pad(longest == 1 ? &txn->then : &txn->otherwise, ETCD_MAX_OPS + 1);
		ck_assert(!accepted(txn));
	}
}
END_TEST

START_TEST(nested_transaction_gets_what_its_ancestors_leave)
{
	struct etcd_txn *outer = etcd_txn_new(arena), *middle = etcd_txn_new(arena);
	struct etcd_txn *inner = etcd_txn_new(arena);

	/* The longest list counts, not the one that holds the child; siblings each get it all. */
	pad(&outer->otherwise, 100);
	etcd_nest(&outer->then, middle);
	while (middle->otherwise.count < 20)
		etcd_nest(&middle->otherwise, inner);
	pad(&inner->then, 8);
	ck_assert(accepted(outer));
	pad(&inner->then, 9);
	ck_assert(!accepted(outer));
}
END_TEST

/* "a" puts a, "A" deletes it, "*" deletes everything, and "(x|y)" nests two branches. */
static const char *parse_branch(struct etcd_branch *branch, const char *text)
{
	for (; *text && !strchr("|)", *text); text++) {
		if (*text == '(') {
			struct etcd_txn *nested = etcd_txn_new(arena);

			text = parse_branch(&nested->then, text + 1);
			text = parse_branch(&nested->otherwise, text + 1);
			etcd_nest(branch, nested);
		} else if (*text == '*') {
			etcd_delete(branch, everything);
		} else if (*text == 'A') {
			etcd_delete(branch, etcd_key("a"));
		} else {
			etcd_put(branch, arena_copy(arena, text, 1), "1");
		}
	}
	return text;
}

START_TEST(key_is_written_once_in_a_branch)
{
	static const struct {
		const char *txn;
		bool accepted;
	} rows[] = {
		{ "ab|a", true },
		{ "a|A", true },
		{ "AA*|", true },
		{ "aa|", false },
		{ "|aa", false },
		{ "aA|", false },
		{ "Aa|", false },
		{ "a*|", false },
		{ "(a|a)|", true },
		{ "(a|A)|", true },
		{ "(A|a)|", true },
		{ "((a|)|(|*))|", true },
		{ "a(|a)|", false },
		{ "(a|)A|", false },
		{ "a(|A)|", false },
		{ "(a|)(|a)|", false },
		{ "((|a)|)((a|)|)|", false },
		{ "(A|)(a|)|", false },
		{ "(|*)((a|)|)|", false },
		{ "(A|a)(A|a)|", false },
		/* etcd checks a nested put against earlier siblings only. */
		{ "(a|)(A|)|", true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct etcd_txn *txn = etcd_txn_new(arena);

		parse_branch(&txn->otherwise, parse_branch(&txn->then, rows[i].txn) + 1);
		ck_assert_msg(accepted(txn) == rows[i].accepted, "%s", rows[i].txn);
	}
}
END_TEST

START_TEST(empty_key_is_refused)
{
	struct etcd_txn *compare = etcd_txn_new(arena);

	etcd_if_empty(compare, etcd_key(""));
	ck_assert(!accepted(compare));
	ck_assert(!accepted(txn_put("", "1")));
	ck_assert(!accepted(txn_get(etcd_key(""))));
	ck_assert(!accepted(txn_delete(etcd_key(""))));
}
END_TEST

START_TEST(write_holds_one_and_a_half_mebibytes_and_a_read_two)
{
	struct etcd_txn *nested_read = etcd_txn_new(arena);

	ck_assert(!accepted(txn_put("a", filler(1536 * KIB))));
	ck_assert(!accepted(txn_put("a", filler(3072 * KIB))));
	expect_keys("");
	ck_assert(accepted(txn_put("a", filler(1535 * KIB))));

	ck_assert(accepted(txn_get(etcd_key(filler(2047 * KIB)))));
	ck_assert(!accepted(txn_get(etcd_key(filler(2048 * KIB)))));
	etcd_nest(&nested_read->then, txn_get(etcd_key(filler(1536 * KIB))));
	ck_assert(!accepted(nested_read));
}
END_TEST

START_TEST(reply_may_exceed_the_default_limit_of_grpc)
{
	const size_t count = 6, size = 1024 * KIB;

	for (size_t i = 0; i < count; i++)
		put(arena_printf(arena, "k%zu", i), filler(size));
	ck_assert_uint_gt(strlen(txn_run(txn_get(everything)).text), count * size);
	ck_assert_uint_gt(strlen(watcher_await(watcher_start(everything, 1), count)), count * size);
}
END_TEST

void add_limit_cases(TCase *tcase)
{
	tcase_add_test(tcase, each_list_holds_128);
	tcase_add_test(tcase, nested_transaction_gets_what_its_ancestors_leave);
	tcase_add_test(tcase, key_is_written_once_in_a_branch);
	tcase_add_test(tcase, empty_key_is_refused);
	tcase_add_test(tcase, write_holds_one_and_a_half_mebibytes_and_a_read_two);
	tcase_add_test(tcase, reply_may_exceed_the_default_limit_of_grpc);
}
