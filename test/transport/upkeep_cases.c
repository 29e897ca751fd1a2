// SPDX-License-Identifier: Apache-2.0
/* etcd's status, and compaction. */
#include "transport/client.h"
#include "transport/conformance.h"

#define VALUE_BYTES 100000
#define VERSIONS 20
#define PAUSE_MS 50

START_TEST(status_gives_the_revision_and_changes_nothing)
{
	put("a", "1");
	ck_assert_int_eq(store_status().revision, 2);
	ck_assert_uint_gt(store_status().used_bytes, 0);
	ck_assert_int_eq(store_status().revision, 2);
}
END_TEST

START_TEST(status_describes_a_healthy_sole_member)
{
	struct answer status = store_status();

	ck_assert_uint_ge(status.size_bytes, status.used_bytes);
	ck_assert_mem_eq(status.version, "3.", 2);
	ck_assert_ptr_null(status.alarms);
	ck_assert(status.is_leader && !status.is_learner);
}
END_TEST

START_TEST(compaction_keeps_its_own_revision_and_only_moves_forward)
{
	put("a", "1");
	put("a", "2");
	put("a", "3");
	ck_assert_str_eq(store_compact(5).text, "EINVAL");
	ck_assert_int_eq(store_compact(3).status, 0);
	ck_assert_str_eq(store_compact(3).text, "EINVAL");
	ck_assert_str_eq(store_compact(2).text, "EINVAL");
	ck_assert_str_eq(watcher_await(watcher_start(everything, 3), 2), "a=2@3 a=3@4");
	ck_assert_int_eq(store_status().revision, 4);
}
END_TEST

/* etcd counts its pages anew only as it commits further writes. */
static uint64_t used_bytes_after_a_write(void)
{
	put("b", "");
	backend->pass_time(backend, PAUSE_MS);
	return store_status().used_bytes;
}

START_TEST(compaction_frees_the_bytes_of_old_versions)
{
	for (int i = 0; i < VERSIONS; i++)
		put("a", filler(VALUE_BYTES));
	while (used_bytes_after_a_write() < VERSIONS * VALUE_BYTES)
		continue;
	ck_assert_int_eq(store_compact(store_status().revision).status, 0);
	while (used_bytes_after_a_write() > VERSIONS * VALUE_BYTES / 4)
		continue;
	ck_assert_uint_ge(store_status().used_bytes, VALUE_BYTES);
}
END_TEST

void add_upkeep_cases(TCase *tcase)
{
	tcase_add_test(tcase, status_gives_the_revision_and_changes_nothing);
	tcase_add_test(tcase, status_describes_a_healthy_sole_member);
	tcase_add_test(tcase, compaction_keeps_its_own_revision_and_only_moves_forward);
	tcase_add_test(tcase, compaction_frees_the_bytes_of_old_versions);
}
