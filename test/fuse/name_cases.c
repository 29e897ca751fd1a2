// SPDX-License-Identifier: Apache-2.0
/* Names and attributes, made on one node and seen on another. */
#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "fuse/rig.h"

/* Sorted, each followed by a slash. */
static const char *listing_of(const char *folder)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort);
	const char *listing = "";

	OK(count);
	for (int i = 0; i < count; i++) {
		listing = TEXT("%s%s/", listing, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return listing;
}

static int rename_with(const char *from, const char *to, unsigned flags)
{
	return renameat2(AT_FDCWD, from, AT_FDCWD, to, flags);
}

START_TEST(each_kind_of_file_is_seen_by_a_peer)
{
	char target[8] = "";

	mount_nodes("ab");
	FAILS(access("b/d", F_OK), ENOENT);
	OK(mkdir("a/d", 0750));
	put_text("a/d/file", "text");
	OK(link("b/d/file", "b/d/hard"));
	OK(symlink("file", "a/d/soft"));
	OK(mkfifo("a/d/fifo", 0600));
	OK(mknod("a/d/null", S_IFCHR | 0666, makedev(1, 3)));
	FAILS(mkdir("b/d", 0700), EEXIST);
	FAILS(open("b/d/file", O_CREAT | O_EXCL, 0600), EEXIST);

	ck_assert_str_eq(listing_of("b/d"), "./../fifo/file/hard/null/soft/");
	ck_assert_uint_eq(stat_of("b/d").st_mode, S_IFDIR | 0750);
	ck_assert_uint_eq(stat_of("b/d/fifo").st_mode, S_IFIFO | 0600);
	ck_assert_uint_eq(stat_of("b/d/null").st_rdev, makedev(1, 3));
	ck_assert_uint_eq(stat_of("a/d/hard").st_ino, stat_of("b/d/file").st_ino);
	ck_assert_uint_eq(stat_of("a/d/hard").st_nlink, 2);
	OK(readlink("b/d/soft", target, sizeof(target)));
	ck_assert_str_eq(target, "file");
	expect_text("b/d/soft", "text");

	FAILS(rmdir("b/d"), ENOTEMPTY);
	for (const char *const *name = WORDS("fifo", "file", "hard", "null", "soft"); *name; name++)
		OK(unlink(TEXT("b/d/%s", *name)));
	FAILS(open("a/d/file", O_RDONLY), ENOENT);
	OK(rmdir("a/d"));
	ck_assert_str_eq(listing_of("b"), "./../");
}
END_TEST

START_TEST(renames_keep_their_promises_across_nodes)
{
	mount_nodes("ab");
	put_text("a/one", "1");
	put_text("b/two", "2");
	FAILS(rename_with("a/one", "a/two", RENAME_NOREPLACE), EEXIST);
	FAILS(rename_with("a/one", "a/three", RENAME_WHITEOUT), EINVAL);
	OK(rename_with("a/one", "a/two", RENAME_EXCHANGE));
	expect_text("b/one", "2");
	expect_text("b/two", "1");
	OK(rename("b/one", "b/two"));
	expect_text("a/two", "2");
	FAILS(open("a/one", O_RDONLY), ENOENT);

	OK(mkdir("a/x", 0755));
	OK(mkdir("a/y", 0755));
	put_text("a/x/inner", "3");
	OK(rename("b/x", "b/y/x"));
	ck_assert_int_lt(rename("a/y", "a/x/y"), 0);
	expect_text("a/y/x/inner", "3");
	ck_assert_str_eq(listing_of("a"), "./../two/y/");
}
END_TEST

START_TEST(any_name_that_posix_allows_works)
{
	char every_byte[NAME_MAX + 1] = "", longest[NAME_MAX + 2] = "";
	const char *const *names =
		WORDS("\n", " ", "%2f", "-rf", "...", "\xff\xfe", every_byte, longest);

	for (int byte = 1, at = 0; byte <= UCHAR_MAX; byte++)
		if (byte != '/')
			every_byte[at++] = (char)byte;
	memset(longest, 0xff, NAME_MAX);
	mount_nodes("ab");
	for (const char *const *name = names; *name; name++) {
		put_text(TEXT("a/%s", *name), *name);
		expect_text(TEXT("b/%s", *name), *name);
		ck_assert(strstr(TEXT("/%s", listing_of("b")), TEXT("/%s/", *name)));
		OK(unlink(TEXT("b/%s", *name)));
	}
	longest[NAME_MAX] = 'x';
	FAILS(mkdir(TEXT("a/%s", longest), 0755), ENAMETOOLONG);

	/* More than one of the kernel's pages, and than one of etcd's. */
	for (int i = 0; i < 300; i++)
		OK(mknod(TEXT("a/%03d", i), S_IFREG | 0644, 0));
	ck_assert_uint_eq(strlen(listing_of("b")), strlen("./../") + 300 * strlen("000/"));
}
END_TEST

static int open_as_nobody(const char *path)
{
	return setuid(NOBODY) || open(path, O_RDONLY) < 0 ? errno : 0;
}

START_TEST(owners_modes_times_and_xattrs_are_shared)
{
	const struct timespec times[] = { { 1000, 1 }, { 2000, 999999999 } };
	char value[32] = "";
	struct stat status;

	mount_nodes("ab");
	put_text("a/f", "");
	ck_assert_int_eq(await_child(start_child(open_as_nobody, "b/f")), 0);
	OK(chmod("a/f", 0600));
	ck_assert_int_eq(await_child(start_child(open_as_nobody, "b/f")), EACCES);
	OK(chown("a/f", NOBODY, 7));
	OK(utimensat(AT_FDCWD, "a/f", times, 0));
	ck_assert_int_eq(await_child(start_child(open_as_nobody, "b/f")), 0);
	status = stat_of("b/f");
	ck_assert(status.st_uid == NOBODY && status.st_gid == 7 && status.st_atim.tv_nsec == 1);
	ck_assert(status.st_mtim.tv_sec == 2000 && status.st_mtim.tv_nsec == 999999999);
	OK(utimensat(AT_FDCWD, "b/f", NULL, 0));
	ck_assert_int_gt(stat_of("a/f").st_mtime, 2000);

	OK(setxattr("a/f", "user.k", "a\0b", 3, XATTR_CREATE));
	FAILS(setxattr("b/f", "user.k", "", 0, XATTR_CREATE), EEXIST);
	FAILS(setxattr("b/f", "user.other", "", 0, XATTR_REPLACE), ENODATA);
	FAILS(setxattr("b/f", "system.nfs4_acl", "", 0, 0), EOPNOTSUPP);
	FAILS(getxattr("b/f", "system.posix_acl_access", NULL, 0), EOPNOTSUPP);
	ck_assert_int_eq(getxattr("b/f", "user.k", NULL, 0), 3);
	FAILS(getxattr("b/f", "user.k", value, 2), ERANGE);
	ck_assert(getxattr("b/f", "user.k", value, 3) == 3 && !memcmp(value, "a\0b", 3));
	ck_assert_int_eq(listxattr("b/f", value, sizeof(value)), sizeof("user.k"));
	ck_assert_str_eq(value, "user.k");
	OK(removexattr("b/f", "user.k"));
	FAILS(getxattr("a/f", "user.k", NULL, 0), ENODATA);
}
END_TEST

/* Its pages are dropped just as the kernel asks for the mode, and it then ignores the answer. */
START_TEST(peers_chmod_holds_at_once_for_a_file_that_was_read)
{
	mount_nodes("ab");
	put_text("a/f", "text");
	for (int round = 0; round < 20; round++) {
		expect_text("b/f", "text");
		ck_assert(strstr(listing_of("b"), "/f/"));
		OK(chmod("a/f", round % 2 ? 0644 : 0600));
		ck_assert_int_eq(await_child(start_child(open_as_nobody, "b/f")),
				 round % 2 ? 0 : EACCES);
	}
}
END_TEST

static int write_for_ever(const char *path)
{
	static char bytes[MIB];
	const int fd = open(path, O_WRONLY);

	while (write(fd, bytes, sizeof(bytes)) > 0)
		if (lseek(fd, 0, SEEK_CUR) > 16 * (off_t)MIB &&
		    (ftruncate(fd, 0) | lseek(fd, 0, SEEK_SET)))
			break;
	return errno;
}

/* The kernel ignores all attributes that it is given during a write. */
START_TEST(peers_chmod_holds_at_once_for_a_file_that_is_being_written)
{
	pid_t writer;

	mount_nodes("ab");
	put_text("a/f", "");
	writer = start_child(write_for_ever, "b/f");
	for (int round = 0; round < 10; round++) {
		OK(chmod("a/f", 0644));
		AWAIT(!await_child(start_child(open_as_nobody, "b/f")));
		OK(chmod("a/f", 0600));
		ck_assert_int_eq(await_child(start_child(open_as_nobody, "b/f")), EACCES);
	}
	OK(kill(writer, SIGKILL) | waitpid(writer, NULL, 0));
}
END_TEST

START_TEST(former_owner_cannot_take_a_name_from_a_sticky_folder)
{
	mount_nodes("ab");
	OK(mkdir("a/d", 0) | chmod("a/d", 01777));
	for (int way = 0; way < 3; way++) {
		put_text("a/d/f", "");
		put_text("a/d/own", "");
		OK(chown("a/d/f", NOBODY, 0) | chown("a/d/own", NOBODY, 0));
		ck_assert_str_eq(listing_of("b/d"), "./../f/own/");
		OK(chown("a/d/f", 0, 0) | seteuid(NOBODY));
		if (way == 0)
			FAILS(unlink("b/d/f"), EPERM);
		else if (way == 1)
			FAILS(rename("b/d/f", "b/d/new"), EPERM);
		else
			FAILS(rename("b/d/own", "b/d/f"), EPERM);
		OK(unlink("b/d/own") | seteuid(0));
	}
}
END_TEST

static int open_flags;

static int write_as_nobody(const char *path)
{
	int fd = setuid(NOBODY) ? -1 : open(path, O_WRONLY | open_flags);

	return fd < 0 || (!(open_flags & O_TRUNC) && write(fd, "x", 1) != 1);
}

START_TEST(each_way_to_change_a_program_takes_its_privileges)
{
	static const int flags[] = { 0, O_APPEND, O_TRUNC };

	mount_nodes("ab");
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		open_flags = flags[i];
		put_text("a/program", "code");
		OK(chmod("a/program", 06777));
		ck_assert_int_eq(await_child(start_child(write_as_nobody, "a/program")), 0);
		ck_assert_uint_eq(stat_of("b/program").st_mode, S_IFREG | 0777);
	}
}
END_TEST

/* This node's kernel last saw the file as the user's own, without set-id bits. */
static int open_before_a_peer_takes_it(void)
{
	int fd;

	put_text("a/f", "code");
	OK(chown("a/f", NOBODY, NOBODY) | chmod("a/f", 0777));
	fd = open_file("a/f", O_WRONLY);
	OK(write(fd, "x", 1));
	OK(chown("b/f", 0, 0) | chmod("b/f", 06777));
	return fd;
}

START_TEST(former_owner_cannot_change_attributes)
{
	const struct timespec times[] = { { 1000, 0 }, { 2000, 0 } };
	int fd;

	mount_nodes("ab");
	fd = open_before_a_peer_takes_it();
	OK(chmod("b/f", 0700));
	OK(seteuid(NOBODY));
	FAILS(fchmod(fd, 04755), EPERM);
	FAILS(futimens(fd, times), EPERM);
	FAILS(fchown(fd, NOBODY, -1), EPERM);
	OK(seteuid(0) | close(fd));
	ck_assert(stat_of("b/f").st_mode == (S_IFREG | 0700) && !stat_of("b/f").st_uid);
}
END_TEST

START_TEST(changes_take_the_privileges_that_a_peer_gave)
{
	mount_nodes("ab");
	for (int way = 0; way < 4; way++) {
		int fd = open_before_a_peer_takes_it();

		OK(seteuid(NOBODY));
		if (way == 0)
			OK(ftruncate(fd, 1));
		else if (way == 1)
			OK(write(fd, "x", 1));
		else
			OK(fallocate(fd,
				     FALLOC_FL_KEEP_SIZE | (way == 2 ? FALLOC_FL_PUNCH_HOLE : 0), 0,
				     2));
		OK(seteuid(0) | close(fd));
		ck_assert_uint_eq(stat_of("a/f").st_mode, S_IFREG | 0777);
		ck_assert_uint_eq(stat_of("b/f").st_mode, S_IFREG | 0777);
	}
}
END_TEST

START_TEST(folders_and_pipes_that_are_in_use_outlast_their_names)
{
	struct stat found;
	int fds[4];

	mount_nodes("ab");
	OK(mkdir("a/0", 0755) | mkdir("a/1", 0755) | mkfifo("a/2", 0644) | mkfifo("a/3", 0644));
	for (int i = 0; i < 4; i++)
		fds[i] = open_file(TEXT("a/%d", i), i < 2 ? O_RDONLY : O_RDWR);
	OK(rmdir("a/0") | rmdir("b/1") | unlink("a/2") | unlink("b/3"));
	/* Until they have been reaped. */
	sleep(2);
	for (int i = 0; i < 4; i++) {
		OK(fstat(fds[i], &found) | close(fds[i]));
		ck_assert_uint_eq(found.st_nlink, 0);
	}
}
END_TEST

void add_name_cases(TCase *tcase)
{
	tcase_add_test(tcase, folders_and_pipes_that_are_in_use_outlast_their_names);
	tcase_add_test(tcase, each_kind_of_file_is_seen_by_a_peer);
	tcase_add_test(tcase, renames_keep_their_promises_across_nodes);
	tcase_add_test(tcase, any_name_that_posix_allows_works);
	tcase_add_test(tcase, owners_modes_times_and_xattrs_are_shared);
	tcase_add_test(tcase, peers_chmod_holds_at_once_for_a_file_that_was_read);
	tcase_add_test(tcase, peers_chmod_holds_at_once_for_a_file_that_is_being_written);
	tcase_add_test(tcase, former_owner_cannot_take_a_name_from_a_sticky_folder);
	tcase_add_test(tcase, each_way_to_change_a_program_takes_its_privileges);
	tcase_add_test(tcase, former_owner_cannot_change_attributes);
	tcase_add_test(tcase, changes_take_the_privileges_that_a_peer_gave);
}
