// SPDX-License-Identifier: Apache-2.0
/* Meetings of two events that the random runs reach only rarely. */
#include <stdio.h>

#include "fs_sim/script.h"

START_TEST(crossed_renames_make_no_cycle)
{
	struct call one = { SYS_RENAME, .path = "x", .other = "y/in/x" };
	struct call other = { SYS_RENAME, .path = "y", .other = "x/in/y" };
	static const char *const folders[] = { "x", "y", "x/in", "y/in" };

	script_start(_i, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		MUST(c, SYS_MAKE, .path = folders[i], .mode = S_IFDIR);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		ck_assert_uint_eq(inode_of(a, folders[i]), inode_of(b, folders[i]));
	rig_start(a, &one);
	rig_start(b, &other);
	ck_assert_int_ne(!rig_await(a, &one), !rig_await(b, &other));
}
END_TEST

void add_race_cases(Suite *suite)
{
	TCase *tests = script_case(suite, "races");

	tcase_add_loop_test(tests, crossed_renames_make_no_cycle, 0, 4);
}
