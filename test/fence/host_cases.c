// SPDX-License-Identifier: Apache-2.0
/* The machine's id, and withdrawing through sysfs. */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fence/rig.h"

#define WITHDRAW_PATH PATH("%s/fs/gfs2/c:v/withdraw", a->root)
#define ACKNOWLEDGE_PATH PATH("%s/fs/gfs2/c:v/lock_module/withdraw", a->root)
#define MOUNT_POINT PATH("%s/mount point", a->root)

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

/* The volume is on device 8:16. A folder stands for the mount of @device. */
static void boot_with_mount(const char *device, unsigned id_offset)
{
	struct statx folder;

	boot(a, "");
	put_file(PATH("%s/fs/gfs2/c:v/id", a->root), "8:16\n");
	put_file(ACKNOWLEDGE_PATH, "0");
	ck_assert_int_eq(mkdir(MOUNT_POINT, 0700), 0);
	ck_assert_int_eq(statx(AT_FDCWD, MOUNT_POINT, 0, STATX_MNT_ID, &folder), 0);
	put_file(a->mountinfo, PATH("%llu 1 %s / %s/mount\\040point rw - gfs2 /dev/sdb rw\n",
				    folder.stx_mnt_id + id_offset, device, a->root));
}

static bool is_set(const char *path)
{
	char text[8];

	return file_read(path, text, sizeof(text)) && strcmp(text, "1") == 0;
}

static bool mount_is_held(void)
{
	glob_t fds = { 0 };
	bool held = false;

	glob("/proc/self/fd/*", 0, NULL, &fds);
	for (size_t i = 0; i < fds.gl_pathc && !held; i++) {
		char path[PATH_MAX] = "";

		held = readlink(fds.gl_pathv[i], path, sizeof(path) - 1) > 0 &&
		       strcmp(path, MOUNT_POINT) == 0;
	}
	globfree(&fds);
	return held;
}

START_TEST(withdrawal_is_acknowledged_first_and_holds_the_mount)
{
	boot_with_mount("8:16", 0);
	ck_assert_int_eq(mkfifo(WITHDRAW_PATH, 0600), 0);
	start_job(a, (struct fence_job){ .kind = FENCE_WITHDRAW });
	AWAIT(is_set(ACKNOWLEDGE_PATH));
	ck_assert(mount_is_held());
	ck_assert(is_set(WITHDRAW_PATH));
	AWAIT(!mount_is_held());
}
END_TEST

START_TEST(volume_that_is_not_mounted_is_left_alone)
{
	boot_with_mount("8:32", 0);
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_WITHDRAW }));
	ck_assert(!is_set(ACKNOWLEDGE_PATH) && !is_set(WITHDRAW_PATH));
	unmount(a, "v");
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_WITHDRAW }));
}
END_TEST

START_TEST(covered_mount_is_not_withdrawn)
{
	boot_with_mount("8:16", 1);
	expect_failure(run_job(a, (struct fence_job){ .kind = FENCE_WITHDRAW }), "out of reach");
	ck_assert(!is_set(WITHDRAW_PATH));
}
END_TEST

START_TEST(closing_does_not_wait_for_a_blocked_withdrawal)
{
	boot_with_mount("8:16", 0);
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
	tcase_add_test(tcase, withdrawal_is_acknowledged_first_and_holds_the_mount);
	tcase_add_test(tcase, volume_that_is_not_mounted_is_left_alone);
	tcase_add_test(tcase, covered_mount_is_not_withdrawn);
	tcase_add_test(tcase, closing_does_not_wait_for_a_blocked_withdrawal);
	return tcase;
}
