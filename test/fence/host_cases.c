// SPDX-License-Identifier: Apache-2.0
/* The machine's id, and withdrawing through sysfs. */
#include <sys/stat.h>

#include "fence/rig.h"

#define WITHDRAW_PATH PATH("%s/fs/gfs2/c:v/withdraw", a->root)

static const char *id_from(const char *text)
{
	static char id[UUID_TEXT_BYTES];

	if (text)
		put_file(PATH("%s/class/dmi/id/product_uuid", a->root), text);
	machine_id_read_on(&a->host, id);
	return id;
}

START_TEST(only_a_real_uuid_names_a_machine)
{
	ck_assert_str_eq(id_from(NULL), "");
	ck_assert_str_eq(id_from("EC2A1B2C-3D4E-5F60-7182-93A4B5C6D7E8\n"),
			 "ec2a1b2c-3d4e-5f60-7182-93a4b5c6d7e8");
	ck_assert_str_eq(id_from("ec2a1b2c-3d4e-5f60-7182-93a4b5c6d7e8f\n"), "");
	ck_assert_str_eq(id_from("03000200-0400-0500-0006-000700080009\n"), "");
	ck_assert_str_eq(id_from("FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF\n"), "");
	ck_assert_str_eq(id_from("Not Settable\n"), "");
}
END_TEST

START_TEST(withdrawal_is_written_to_sysfs)
{
	char text[8];

	boot(a, "");
	put_file(WITHDRAW_PATH, "0");
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_WITHDRAW }));
	file_read(WITHDRAW_PATH, text, sizeof(text));
	ck_assert_str_eq(text, "1");
	unmount(a, "v");
	expect_failure(run_job(a, (struct fence_job){ .kind = FENCE_WITHDRAW }), "No such file");
}
END_TEST

START_TEST(closing_does_not_wait_for_a_blocked_withdrawal)
{
	boot(a, "");
	/* With no reader, it blocks the writer for ever. */
	ck_assert_int_eq(mkfifo(WITHDRAW_PATH, 0600), 0);
	start_job(a, (struct fence_job){ .kind = FENCE_WITHDRAW });
	stop_daemon(a);
}
END_TEST

TCase *host_cases(void)
{
	TCase *tcase = rig_case("host");

	tcase_add_test(tcase, only_a_real_uuid_names_a_machine);
	tcase_add_test(tcase, withdrawal_is_written_to_sysfs);
	tcase_add_test(tcase, closing_does_not_wait_for_a_blocked_withdrawal);
	return tcase;
}
