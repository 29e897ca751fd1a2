// SPDX-License-Identifier: Apache-2.0
/* Fences that an operator orders, and what the history and the log say of each event. */
#include <stdio.h>

#include "base/log.h"
#include "etcd/schema.h"
#include "sim/script.h"
#include "support/suite.h"

#define INTERLEAVINGS 6
#define HISTORY "/etlm/" SIM_CLUSTER "/history/"

static const struct etlm_name rgrp = { ETLM_RGRP, 0x11 };
static const struct etlm_name journal = { ETLM_JOURNAL, 0 };

static struct world *world;
static char logged[1 << 16] = "\n";

static void keep_line(enum log_level level, const char *line)
{
	size_t used = strlen(logged);

	(void)level;
	snprintf(logged + used, sizeof(logged) - used, "%s\n", line);
}

static void start(uint64_t seed, enum fence_proof fence_by)
{
	world = script_world_with_journals(seed);
	world->fence_by = fence_by;
	log_set_sink(keep_line, LOG_INFO);
}

static void finish(void)
{
	world_free(world);
}

/* All machines share the one log. */
static void expect_lines(unsigned count, const char *beginning)
{
	unsigned found = 0;

	for (const char *line = logged; (line = strchr(line, '\n'));)
		found += strncmp(++line, beginning, strlen(beginning)) == 0;
	ck_assert_msg(found == count, "%u of \"%s\" in:%.3000s", found, beginning, logged);
}

static struct fence_record newest_record(size_t expected_count)
{
	const struct etcd_kv *kvs;
	size_t count = memory_etcd_peek(
		world->etcd, (struct etcd_span){ HISTORY, "/etlm/" SIM_CLUSTER "/history0" }, &kvs);
	struct fence_record record;

	ck_assert_uint_eq(count, expected_count);
	ck_assert(schema_parse_history(HISTORY, &kvs[count - 1], &record));
	return record;
}

START_TEST(ordered_fence_frees_a_live_nodes_locks_only_with_proof)
{
	struct fence_record record;

	start(_i, PROOF_NONE);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "B EX", "A[bast:EX]" }, { "A fence", NULL },
	       { "wait 9000", NULL });
	ck_assert_uint_gt(world_keys_of(world, 0), 0);
	ck_assert_int_eq(world->machines[0].lease, 0);
	ck_assert_uint_eq(world_count_keys(world, "history/"), 0);
	world->fence_by = _i % 2 ? PROOF_DISK : PROOF_MACHINE;
	SCRIPT(world, rgrp, { "wait 3000", "B[EX/invalid]" });
	ck_assert_uint_eq(world->fences, 1);

	record = newest_record(1);
	ck_assert_str_eq(record.victim.text, "A");
	ck_assert_str_eq(record.boot, "boot-A1");
	ck_assert_str_eq(record.volume, "one");
	ck_assert_str_ne(record.fencer.text, "A");
	ck_assert_int_eq(record.cause, DOOM_ORDER);
	ck_assert_str_eq(record.method, _i % 2 ? "reservation" : "agent");
	ck_assert_int_eq(record.proof, world->fence_by);
	ck_assert(record.took_ms >= 9000 && record.took_ms <= 12000);
	ck_assert(record.time_s >= 9 && record.time_s <= 12);
	expect_lines(2, "peer doomed node=A boot=boot-A1 cause=order");
	expect_lines(1, "this node has been fenced; reboot it node=A boot=boot-A1");
}
END_TEST

START_TEST(history_tells_a_reboot_from_a_confirmation)
{
	start(_i, PROOF_NONE);
	SCRIPT(world, rgrp, { "B crash", NULL }, { "B boot", NULL }, { "wait 6000", NULL });
	ck_assert_str_eq(newest_record(1).method, "reboot");
	SCRIPT(world, rgrp, { "A crash", NULL }, { "wait 6000", NULL });
	script_confirm_stop_of_a(world);
	SCRIPT(world, rgrp, { "wait 3000", NULL });
	ck_assert_str_eq(newest_record(2).method, "operator");
	ck_assert_int_eq(newest_record(2).cause, DOOM_ABSENCE);
}
END_TEST

START_TEST(history_keeps_only_the_newest)
{
	struct arena *arena = arena_new();

	start(_i, PROOF_MACHINE);
	for (int number = 1; number <= FENCE_RECORDS_KEPT + _i; number++)
		memory_etcd_poke(world->etcd, schema_history_key(arena, SIM_CLUSTER, number),
				 "old");
	SCRIPT(world, rgrp, { "A crash", NULL }, { "wait 3000", NULL });
	ck_assert_str_eq(newest_record(FENCE_RECORDS_KEPT).victim.text, "A");
	arena_free(arena);
}
END_TEST

START_TEST(history_from_the_future_holds_up_no_recovery)
{
	struct arena *arena = arena_new();

	start(_i, PROOF_MACHINE);
	for (int number = 0; number < FENCE_RECORDS_KEPT; number++)
		memory_etcd_poke(world->etcd,
				 schema_history_key(arena, SIM_CLUSTER, INT64_MAX - number), "new");
	SCRIPT(world, rgrp, { "A crash", NULL }, { "wait 3000", NULL });
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
	arena_free(arena);
}
END_TEST

START_TEST(each_node_logs_each_step_of_a_recovery_once)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, rgrp, { "A crash", NULL }, { "wait 20000", NULL });
	expect_lines(2, "peer doomed node=A boot=boot-A1 cause=absence\n");
	expect_lines(1, "fencing node=A volume=one\n");
	expect_lines(1, "fenced node=A volume=one method=agent proof=machine took_ms=");
	expect_lines(2, "peer recovered volume=one node=A slot=1\n");
	/* And the empty one at the end. */
	expect_lines(6 + 1, "");
}
END_TEST

START_TEST(each_node_logs_each_mount_and_unmount_once)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, journal, { "A unlock", "A[unlocked]" }, { "A unmount", NULL },
	       { "wait 6000", NULL }, { "A mount", NULL }, { "wait 6000", NULL });
	expect_lines(1, "unmounted volume=one slot=1\n");
	expect_lines(2, "peer left volume=one node=A slot=1\n");
	expect_lines(1, "mounted volume=one slot=1\n");
	expect_lines(2, "peer joined volume=one node=A slot=1\n");
	expect_lines(6 + 1, "");
}
END_TEST

START_TEST(lease_is_lost_and_regained_once)
{
	start(_i, PROOF_MACHINE);
	world_set_time(world, world->now_ms + 4000);
	world_run(world, 6000);
	expect_lines(3, "lease lost; taking a new one lease=");
	expect_lines(3, "lease regained lease=");
	ck_assert_uint_eq(node_status(world->machines[0].node).lease_losses, 1);
}
END_TEST

START_TEST(halt_is_logged_once)
{
	start(_i, PROOF_MACHINE);
	memory_etcd_poke(world->etcd, "/etlm/" SIM_CLUSTER "/halted", "witness=C");
	SCRIPT(world, rgrp, { "A EX", NULL }, { "wait 1000", NULL });
	ck_assert(node_status(world->machines[0].node).halted);
	expect_lines(1, "locking has stopped: etcd was wiped or restored, and no longer knows who "
			"holds what node=A boot=boot-A1\n");
}
END_TEST

START_TEST(odd_volume_name_forges_no_field_of_the_log)
{
	start(_i, PROOF_MACHINE);
	sim_kernel_mount(&world->machines[0].kernel, SIM_CLUSTER, "x node=\"B\"\nfenced");
	world_settle(world);
	expect_lines(1, "mount refused volume=x?node??B??fenced reason=\"a volume's name");
	expect_lines(1 + 1, "");
}
END_TEST

Suite *test_suite(void)
{
	const TTest *const all[] = {
		ordered_fence_frees_a_live_nodes_locks_only_with_proof,
		history_tells_a_reboot_from_a_confirmation,
		history_keeps_only_the_newest,
		history_from_the_future_holds_up_no_recovery,
		each_node_logs_each_step_of_a_recovery_once,
		each_node_logs_each_mount_and_unmount_once,
		lease_is_lost_and_regained_once,
		halt_is_logged_once,
		odd_volume_name_forges_no_field_of_the_log,
	};
	Suite *suite = suite_create("history");
	TCase *tests = tcase_create("history");

	tcase_set_timeout(tests, 60);
	tcase_add_checked_fixture(tests, NULL, finish);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		tcase_add_loop_test(tests, all[i], 0, INTERLEAVINGS);
	suite_add_tcase(suite, tests);
	return suite;
}
