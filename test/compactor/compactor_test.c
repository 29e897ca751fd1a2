// SPDX-License-Identifier: Apache-2.0
/* Compactors on the in-memory etcd, by a fake clock. */
#include "base/log.h"
#include "model/memory_etcd.h"
#include "node/compactor.h"
#include "support/suite.h"

#define MAX_NODES 3
#define MINUTE_S 60
#define KEPT_S (5 * MINUTE_S)
#define HOUR_S (60 * MINUTE_S)
/* Each write is one byte of key and nine of value. */
#define WRITE_BYTES 10

static struct memory_etcd *etcd;
static struct compactor compactors[MAX_NODES];
static size_t node_count;
static unsigned now_s, calls, warnings, kept_s = KEPT_S;
static int64_t revision_at[2 * HOUR_S];
static enum memory_fate fate;

static void count_warning(enum log_level level, const char *line)
{
	(void)level;
	(void)line;
	warnings++;
}

static void setup(void)
{
	etcd = memory_etcd_new();
	log_set_sink(count_warning, LOG_WARNING);
}

static void teardown(void)
{
	memory_etcd_free(etcd);
}

static void add_node(uint64_t quota_bytes)
{
	compactor_init(&compactors[node_count++], memory_etcd_connect(etcd), quota_bytes);
}

static void poll_nodes(void)
{
	for (size_t i = 0; i < node_count; i++)
		ck_assert_uint_gt(compactor_poll(&compactors[i], now_s * 1000), now_s * 1000);
}

static void run(unsigned seconds, bool writing)
{
	for (unsigned end_s = now_s + seconds; now_s < end_s; now_s++) {
		if (writing)
			memory_etcd_poke(etcd, "k", "123456789");
		revision_at[now_s] = memory_etcd_revision(etcd);
		for (poll_nodes(); memory_etcd_pending(etcd); poll_nodes()) {
			memory_etcd_advance(etcd, 0, fate);
			calls++;
		}
		ck_assert_int_le(memory_etcd_oldest_revision(etcd),
				 now_s < kept_s ? 1 : revision_at[now_s - kept_s]);
	}
}

/* In an etcd that is over half full, a compactor leaves less until it is five minutes old. */
static void run_while_young(bool writing)
{
	kept_s = MINUTE_S;
	run(KEPT_S + MINUTE_S, writing);
	kept_s = KEPT_S;
}

static void expect_short_history(void)
{
	ck_assert_int_ge(memory_etcd_oldest_revision(etcd), revision_at[now_s - KEPT_S - MINUTE_S]);
}

START_TEST(history_is_left_alone_until_a_quarter_of_the_quota_is_used)
{
	add_node(4 * HOUR_S * WRITE_BYTES);
	run(HOUR_S - MINUTE_S, true);
	ck_assert_int_eq(memory_etcd_oldest_revision(etcd), 1);
	run(2 * MINUTE_S, true);
	expect_short_history();
	ck_assert_uint_eq(warnings, 0);
}
END_TEST

START_TEST(several_nodes_keep_five_minutes_however_full_etcd_is_and_warn_once_each)
{
	for (int i = 0; i < MAX_NODES; i++) {
		add_node(WRITE_BYTES);
		run(i * 17, true);
	}
	run_while_young(true);
	run(HOUR_S, true);
	expect_short_history();
	ck_assert_uint_eq(warnings, MAX_NODES);
}
END_TEST

START_TEST(idle_cluster_only_asks_for_the_status)
{
	const unsigned steps_per_call = 2;

	add_node(WRITE_BYTES);
	add_node(WRITE_BYTES);
	run_while_young(true);
	run(KEPT_S + MINUTE_S, false);
	ck_assert_int_eq(memory_etcd_oldest_revision(etcd), memory_etcd_revision(etcd));
	calls = 0;
	run(HOUR_S, false);
	ck_assert_uint_eq(calls, node_count * steps_per_call * HOUR_S / MINUTE_S);
}
END_TEST

START_TEST(compaction_resumes_after_an_outage)
{
	add_node(WRITE_BYTES);
	run_while_young(true);
	fate = MEMORY_DROP;
	run(2 * KEPT_S, true);
	fate = MEMORY_NORMAL;
	run(KEPT_S + MINUTE_S, true);
	expect_short_history();
}
END_TEST

START_TEST(revisions_from_before_a_rewind_are_forgotten)
{
	add_node(WRITE_BYTES);
	run_while_young(true);
	memory_etcd_free(etcd);
	etcd = memory_etcd_new();
	compactors[0].transport = memory_etcd_connect(etcd);
	run(MINUTE_S, true);
	ck_assert_int_eq(memory_etcd_oldest_revision(etcd), 1);
	run_while_young(true);
	expect_short_history();
}
END_TEST

START_TEST(daemons_that_never_live_five_minutes_do_not_fill_etcd)
{
	const uint64_t quota_bytes = (uint64_t)HOUR_S / 2 * WRITE_BYTES;

	kept_s = MINUTE_S;
	add_node(quota_bytes);
	while (now_s < HOUR_S) {
		run(2 * MINUTE_S, true);
		ck_assert_uint_lt(compactors[0].used_bytes, quota_bytes / 4 * 3);
		compactor_init(&compactors[0], compactors[0].transport, quota_bytes);
	}
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("compactor");
	TCase *tcase = tcase_create("compactor");

	tcase_add_checked_fixture(tcase, setup, teardown);
	tcase_add_test(tcase, history_is_left_alone_until_a_quarter_of_the_quota_is_used);
	tcase_add_test(tcase,
		       several_nodes_keep_five_minutes_however_full_etcd_is_and_warn_once_each);
	tcase_add_test(tcase, idle_cluster_only_asks_for_the_status);
	tcase_add_test(tcase, compaction_resumes_after_an_outage);
	tcase_add_test(tcase, revisions_from_before_a_rewind_are_forgotten);
	tcase_add_test(tcase, daemons_that_never_live_five_minutes_do_not_fill_etcd);
	suite_add_tcase(suite, tcase);
	return suite;
}
