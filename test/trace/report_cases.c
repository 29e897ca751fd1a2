// SPDX-License-Identifier: Apache-2.0
/* From events and counts to a report, as JSON and as text. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/fields.h"
#include "cli/trace/trace_report.h"
#include "trace/cases.h"
#include "trace/histogram.h"
#include "trace/hot_locks.h"
#include "trace/tally.h"

#define FIELD(...) field_at((const char *const[]){ __VA_ARGS__, NULL })
#define NUMBER(...) json_number_value(FIELD(__VA_ARGS__))
#define assert_shown(part) ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.3000s", part, text)

static struct tally *tally;
static struct latency_counts counts;
static json_t *report;
static char text[16384];

static void setup(void)
{
	tally = tally_new();
	counts = (struct latency_counts){ 0 };
	report = NULL;
}

static void teardown(void)
{
	json_decref(report);
	tally_free(tally);
}

/* 100 us in each stage but the holder's. */
static struct latency_event request_for(enum etlm_type type, __u64 number, __u64 holder_us)
{
	return (struct latency_event){
		.name = { type, number },
		.total_ns = (400 + holder_us) * NS_PER_US,
		.stage_ns = { 100000, 100000, 100000, holder_us * NS_PER_US, 100000 },
		.space = 1,
		.commits = 1,
		.volume = "home",
	};
}

static void add(struct latency_event event)
{
	tally_add(tally, &event);
}

static void close_interval(void)
{
	json_decref(report);
	report = tally_close(tally, &counts);
}

static json_t *field_at(const char *const *path)
{
	json_t *value = report;

	for (; *path; path++) {
		value = json_object_get(value, *path);
		ck_assert_msg(value, "no field %s", *path);
	}
	return value;
}

static const char *hottest(size_t rank, const char *field)
{
	return field_text(json_array_get(FIELD("hottest"), rank), field);
}

static void print_report(bool running, int restarts)
{
	int out = dup(STDOUT_FILENO), capture = memfd_create("out", 0);

	json_object_set_new(report, "daemon",
			    json_pack("{sb si}", "running", running, "restarts", restarts));
	fflush(stdout);
	dup2(capture, STDOUT_FILENO);
	trace_report_print(report);
	fflush(stdout);
	dup2(out, STDOUT_FILENO);
	memset(text, 0, sizeof(text));
	ck_assert_int_gt(pread(capture, text, sizeof(text) - 1, 0), 0);
	close(capture);
	close(out);
}

START_TEST(requests_count_by_type_and_together)
{
	struct latency_event refused = request_for(ETLM_RGRP, 17, 0);

	refused.verdict = ETLM_REFUSED;
	add(refused);
	add(request_for(ETLM_INODE, 1, 0));
	add(request_for(ETLM_INODE, 1, 1200));
	counts.local_grants[ETLM_INODE] = 6;
	counts.local_grants[ETLM_IOPEN] = 3;
	close_interval();

	ck_assert_uint_eq(json_object_size(FIELD("types")), 3);
	ck_assert_double_eq(NUMBER("types", "inode", "local_share"), 0.75);
	ck_assert_double_eq(NUMBER("types", "iopen", "local_share"), 1);
	ck_assert_double_eq(NUMBER("types", "inode", "refused"), 0);
	ck_assert_double_eq(NUMBER("types", "rgrp", "refused"), 1);
	ck_assert_double_eq(NUMBER("all", "local"), 9);
	ck_assert_double_eq(NUMBER("all", "by_daemon"), 3);
	ck_assert_double_eq(NUMBER("all", "commits"), 3);
	ck_assert_double_eq(NUMBER("all", "stages", "etcd", "count"), 3);
	ck_assert_double_eq(NUMBER("all", "stages", "holder", "count"), 1);
	ck_assert_double_eq(NUMBER("all", "stages", "holder", "share"), 0.5);
	ck_assert_double_eq(NUMBER("all", "unaccounted_us"), 0);
}
END_TEST

START_TEST(each_interval_starts_from_nothing)
{
	add(request_for(ETLM_INODE, 1, 0));
	counts = (struct latency_counts){
		.local_grants[ETLM_INODE] = 5, .to_daemon = { 1, 2, 300 }, .lost = 4, .waiting = 2
	};
	close_interval();
	counts.to_daemon.records += 7;
	counts.lost++;
	close_interval();

	ck_assert_uint_eq(json_object_size(FIELD("types")), 0);
	ck_assert_uint_eq(json_array_size(FIELD("hottest")), 0);
	ck_assert(json_is_null(FIELD("all", "local_share")));
	ck_assert_double_eq(NUMBER("netlink", "to_daemon", "records"), 7);
	ck_assert_double_eq(NUMBER("netlink", "to_daemon", "bytes"), 0);
	ck_assert_double_eq(NUMBER("lost"), 1);
	ck_assert_double_eq(NUMBER("waiting"), 2);
}
END_TEST

START_TEST(unknown_type_counts_only_in_all)
{
	add(request_for(ETLM_TYPES, 1, 0));
	close_interval();
	ck_assert_double_eq(NUMBER("all", "by_daemon"), 1);
	ck_assert_uint_eq(json_object_size(FIELD("types")), 0);
}
END_TEST

START_TEST(hottest_locks_go_by_time_and_by_volume)
{
	struct latency_event elsewhere = request_for(ETLM_INODE, 0xab, 1500);

	elsewhere.space = 2;
	strcpy(elsewhere.volume, "data");
	for (unsigned number = 0; number < 2 * HOT_LOCKS_SHOWN; number++)
		add(request_for(ETLM_RGRP, number, 0));
	add(request_for(ETLM_INODE, 0xab, 1000));
	add(elsewhere);
	add(request_for(ETLM_INODE, 0xab, 1000));
	close_interval();

	ck_assert_uint_eq(json_array_size(FIELD("hottest")), HOT_LOCKS_SHOWN);
	ck_assert_str_eq(hottest(0, "lock"), "inode/00000000000000ab");
	ck_assert_str_eq(hottest(0, "volume"), "home");
	ck_assert_str_eq(hottest(1, "volume"), "data");
	ck_assert_int_eq(field_number(json_array_get(FIELD("hottest"), 0), "total_us"), 2800);
}
END_TEST

START_TEST(hot_lock_outlasts_a_flood_of_cold_ones)
{
	for (unsigned number = 0; number < 2 * HOT_LOCKS_KEPT; number++) {
		if (number == HOT_LOCKS_KEPT - 2)
			add(request_for(ETLM_RGRP, 17, 1000));
		add(request_for(ETLM_INODE, number, 0));
	}
	close_interval();
	ck_assert_str_eq(hottest(0, "lock"), "rgrp/0000000000000011");
}
END_TEST

START_TEST(volume_name_stays_text)
{
	struct latency_event event = request_for(ETLM_INODE, 1, 0);

	memset(event.volume, 0xff, sizeof(event.volume));
	event.volume[0] = '\x1b';
	add(event);
	close_interval();
	ck_assert_uint_eq(strlen(hottest(0, "volume")), ETLM_SPACE_NAME_BYTES - 1);
	ck_assert_uint_eq(strspn(hottest(0, "volume"), "?"), ETLM_SPACE_NAME_BYTES - 1);
}
END_TEST

START_TEST(text_has_shares_stages_histograms_and_locks)
{
	add(request_for(ETLM_INODE, 1, 0));
	add(request_for(ETLM_INODE, 1, 0));
	add(request_for(ETLM_INODE, 1, 1200));
	counts.local_grants[ETLM_INODE] = 9;
	close_interval();
	print_report(true, 0);

	assert_shown("requests answered 12, still waiting 0\n");
	assert_shown("inode  9      3         75.0%");
	assert_shown("STAGE (inode)");
	assert_shown("holder         1         50.0%  1.2 ms");
	assert_shown("128 us  ######## 3  ######## 3  ######## 3              ######## 3");
	assert_shown("  #### 1");
	assert_shown("inode/0000000000000001  home    3         2.4 ms  1.2 ms  1.6 ms");
	ck_assert_ptr_null(strstr(text, "WARNING"));
}
END_TEST

START_TEST(text_warns_of_all_that_makes_it_incomplete)
{
	struct latency_event interrupted = request_for(ETLM_INODE, 1, 0);

	interrupted.total_ns *= 4;
	add(interrupted);
	counts.lost = 7;
	close_interval();
	print_report(false, 2);

	assert_shown("WARNING: requests lost and not counted below: 7");
	assert_shown("WARNING: restarts of etlmd: 2");
	assert_shown("WARNING: etlmd is not running");
	assert_shown("WARNING: the stages do not add up");
	assert_shown("unaccounted    -         75.0%  1.2 ms");
}
END_TEST

START_TEST(idle_interval_has_no_tables)
{
	close_interval();
	print_report(true, 0);
	assert_shown("requests answered 0");
	ck_assert_ptr_null(strstr(text, "TYPE"));
	ck_assert_ptr_null(strstr(text, "STAGE"));
}
END_TEST

TCase *report_cases(void)
{
	TCase *tcase = tcase_create("report");

	tcase_add_checked_fixture(tcase, setup, teardown);
	tcase_add_test(tcase, requests_count_by_type_and_together);
	tcase_add_test(tcase, each_interval_starts_from_nothing);
	tcase_add_test(tcase, unknown_type_counts_only_in_all);
	tcase_add_test(tcase, hottest_locks_go_by_time_and_by_volume);
	tcase_add_test(tcase, hot_lock_outlasts_a_flood_of_cold_ones);
	tcase_add_test(tcase, volume_name_stays_text);
	tcase_add_test(tcase, text_has_shares_stages_histograms_and_locks);
	tcase_add_test(tcase, text_warns_of_all_that_makes_it_incomplete);
	tcase_add_test(tcase, idle_interval_has_no_tables);
	return tcase;
}
