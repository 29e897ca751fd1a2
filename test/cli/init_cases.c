// SPDX-License-Identifier: Apache-2.0
/* etlm init against a real etcd. */
#include <limits.h>

#include "cli/cases.h"
#include "cli/real_etcd.h"
#include "cli/relay.h"

#define FOUNDED "founded cluster \"c\" with UUID "

/* Returns the UUID, with its newline. */
static const char *assert_founds(void)
{
	struct outcome outcome = ETLM("init");

	ck_assert_str_eq(outcome.err, "");
	ck_assert_int_eq(outcome.exit_code, 0);
	assert_contains(outcome.out, FOUNDED);
	ck_assert_uint_eq(strlen(outcome.out), strlen(FOUNDED UUID "\n"));
	return outcome.out + strlen(FOUNDED);
}

static void assert_written_once(const char *uuid)
{
	ck_assert_str_eq(
		real_etcd_dump(),
		arena_printf(workspace.arena, FORMAT_KEY ": version=1 uuid=%.36s @2\n", uuid));
}

static void assert_fails(const char *message)
{
	struct outcome outcome = ETLM("init");

	ck_assert_int_eq(outcome.exit_code, 1);
	ck_assert_str_eq(outcome.out, "");
	assert_contains(outcome.err, message);
}

START_TEST(second_init_changes_nothing)
{
	struct outcome again;
	const char *uuid;

	real_etcd_start(1);
	uuid = assert_founds();
	again = ETLM("init");
	ck_assert_int_eq(again.exit_code, 0);
	assert_contains(again.out,
			arena_printf(workspace.arena, "exists already, with UUID %.36s", uuid));
	assert_written_once(uuid);
}
END_TEST

START_TEST(json_tells_who_founded)
{
	const char *first, *second;

	real_etcd_start(1);
	first = ETLM("init", "--json").out;
	second = ETLM("init", "--json").out;
	assert_contains(first, "\"cluster\": \"c\"");
	assert_contains(first, "\"founded\": true");
	assert_contains(second, "\"founded\": false");
	assert_written_once(strstr(second, "\"uuid\": \"") + strlen("\"uuid\": \""));
}
END_TEST

START_TEST(neighbouring_cluster_is_no_obstacle)
{
	real_etcd_start(1);
	real_etcd_put(WORDS("/etlm/c2/format", "version=1 uuid=u", "/etlm/c", ""));
	assert_founds();
}
END_TEST

static const struct {
	const char *key, *value, *message;
} obstacles[] = {
	{ "/etlm/c/ls/v/\\x1b", "",
	  "has no format key, but keys such as /etlm/c/ls/v/\\x1b are left" },
	{ FORMAT_KEY, "\\x00\\xff", FORMAT_KEY " is unreadable: \"\\x00\\xff\"" },
	{ FORMAT_KEY, "version=2 more", "has schema version 2 and this etlm reads up to 1" },
};

START_TEST(unusable_cluster_is_refused_and_left_alone)
{
	struct outcome status;
	const char *before;

	real_etcd_start(1);
	real_etcd_put(WORDS(obstacles[_i].key, obstacles[_i].value));
	before = real_etcd_dump();
	assert_fails(obstacles[_i].message);
	ck_assert_str_eq(real_etcd_dump(), before);

	status = ETLM("status");
	ck_assert_int_eq(status.exit_code, 1);
	assert_contains(status.out, obstacles[_i].message);
}
END_TEST

static void (*const outages[])(struct etcd_cluster *cluster, size_t member) = {
	etcd_cluster_kill,
	etcd_cluster_pause,
};

START_TEST(lost_first_endpoint_is_passed_over)
{
	struct etcd_cluster *cluster = real_etcd_start(3);

	outages[_i](cluster, 0);
	etcd_cluster_await(cluster, 1);
	etcd_cluster_await(cluster, 2);
	assert_founds();
}
END_TEST

START_TEST(lost_etcd_is_named)
{
	struct etcd_cluster *cluster = real_etcd_start(1);
	const char *endpoint = etcd_cluster_endpoints(cluster)[0];

	workspace_configure(endpoint, 200);
	outages[_i](cluster, 0);
	assert_fails(arena_printf(workspace.arena, "etcd does not answer: %s: ", endpoint));
}
END_TEST

static void start_losing_replies(unsigned count)
{
	relay_start(etcd_cluster_endpoints(real_etcd_start(1))[0], "uuid=", count);
}

START_TEST(lost_reply_is_settled_by_reading_back)
{
	start_losing_replies(1);
	assert_written_once(assert_founds());
	ck_assert_uint_eq(relay_stop(), 1);
}
END_TEST

START_TEST(outcome_that_stays_unknown_is_called_so)
{
	start_losing_replies(UINT_MAX);
	assert_fails("may or may not exist now; run this again");
	ck_assert_uint_gt(relay_stop(), 1);
}
END_TEST

void add_init_cases(TCase *tcase)
{
	tcase_add_test(tcase, second_init_changes_nothing);
	tcase_add_test(tcase, json_tells_who_founded);
	tcase_add_test(tcase, neighbouring_cluster_is_no_obstacle);
	tcase_add_loop_test(tcase, unusable_cluster_is_refused_and_left_alone, 0,
			    ARRAY_SIZE(obstacles));
	tcase_add_loop_test(tcase, lost_first_endpoint_is_passed_over, 0, ARRAY_SIZE(outages));
	tcase_add_loop_test(tcase, lost_etcd_is_named, 0, ARRAY_SIZE(outages));
	tcase_add_test(tcase, lost_reply_is_settled_by_reading_back);
	tcase_add_test(tcase, outcome_that_stays_unknown_is_called_so);
}
