// SPDX-License-Identifier: Apache-2.0
/* etlm drain, as far as it can be tested without a real mount. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cases.h"
#include "cli/fields.h"
#include "cli/operate/users.h"
#include "cli/peer.h"
#include "config/boot.h"
#include "fence/files.h"

START_TEST(drain_ends_once_the_daemon_has_left_etcd)
{
	char boot[UUID_TEXT_BYTES];
	struct outcome outcome;

	ck_assert(boot_id_read(boot));
	peers_setup();
	ck_assert_str_eq(ETLM("drain").out, "this node is drained\n");
	peer_start(1, boot, WORDS("home"));
	outcome = ETLM("drain", "--timeout=300ms", "--json");
	ck_assert_int_eq(outcome.exit_code, 1);
	ck_assert_str_eq(workspace_compact(outcome.out),
			 "{'drained':false,'unmounted':[],'stuck':[],"
			 "'waits_for':'volume home: etlmd has yet to leave it'}");

	peer_signal(1, SIGKILL);
	assert_contains(ETLM("drain", "--timeout=100ms").out,
			"NOT drained in time: etlmd does not answer");
	peer_start(1, boot, WORDS("home"));
	peer_signal(1, SIGUSR1);
	ck_assert_int_eq(ETLM("drain").exit_code, 0);
	assert_lacks(real_etcd_dump(), HOME);
}
END_TEST

START_TEST(only_the_clusters_mounts_are_listed_and_the_latest_first)
{
	const char *root = workspace.folder, *listed = "";
	struct mount_points mounts;

	workspace_write(PATH("%s/sys/fs/gfs2/c:home/id", root), "8:16\n");
	workspace_write(PATH("%s/sys/fs/gfs2/c:www/id", root), "259:1\n");
	workspace_write(PATH("%s/sys/fs/gfs2/c:lazy/id", root), "8:48\n");
	workspace_write(PATH("%s/sys/fs/gfs2/cc:home/id", root), "8:32\n");
	workspace_write(PATH("%s/proc/self/mountinfo", root),
			"1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
			"2 1 8:16 / /my\\040home rw - gfs2 /dev/sdb rw\n"
			"3 2 259:1 / /my\\040home/www rw - gfs2 /dev/nvme0n1 rw\n"
			"4 1 8:32 / /other rw - gfs2 /dev/sdc rw\n"
			"5 1 8:16 /x /bound rw - gfs2 /dev/sdb rw\n"
			"6 5 0:40 / /bound rw - tmpfs tmpfs rw\n");
	mounts = mount_points_list(root, "c");
	for (const struct mount_point *mount = mounts.each; mount < mounts.each + mounts.count;
	     mount++)
		listed = arena_printf(workspace.arena, "%s%s %s%s\n", listed, mount->volume,
				      mount->target ? mount->target : "nowhere",
				      mount->covered ? " covered" : "");
	ck_assert_str_eq(listed,
			 "home /bound covered\nwww /my home/www\nhome /my home\nlazy nowhere\n");
	mount_points_fini(&mounts);
}
END_TEST

/* What this process is found to use, or "". */
static const char *own_use_of(const char *target)
{
	json_t *users = users_find(&(struct mount_point){ .target = target },
				   clock_now_ms() + REAL_ETCD_TIMEOUT_MS);
	const char *uses = "";
	json_t *user;
	size_t i;

	json_array_foreach(users, i, user)
		if (field_number(user, "pid") == getpid())
			uses = arena_printf(workspace.arena, "%s", field_text(user, "uses"));
	json_decref(users);
	return uses;
}

START_TEST(users_are_found_by_file_map_and_folder)
{
	const char *target = PATH("%s/mnt", workspace.folder), *file = PATH("%s/a\x1b\xff", target);
	const char *shown = PATH("%s/a\\x1b\\xff", target);
	void *map;
	int fd;

	workspace_write(file, "x");
	ck_assert_str_eq(own_use_of(target), "");
	fd = open(file, O_RDONLY | O_CLOEXEC);
	ck_assert_str_eq(own_use_of(target), shown);
	ck_assert_str_eq(own_use_of(PATH("%s/m", workspace.folder)), "");
	map = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	ck_assert_str_eq(own_use_of(target), shown);
	munmap(map, 1);
	ck_assert_int_eq(chdir(target), 0);
	ck_assert_str_eq(own_use_of(target), target);
}
END_TEST

void add_drain_cases(TCase *tcase)
{
	tcase_add_test(tcase, drain_ends_once_the_daemon_has_left_etcd);
	tcase_add_test(tcase, only_the_clusters_mounts_are_listed_and_the_latest_first);
	tcase_add_test(tcase, users_are_found_by_file_map_and_folder);
}
