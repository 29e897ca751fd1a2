// SPDX-License-Identifier: Apache-2.0
/* Files' data across nodes, and what a damaged or a full disk does to it. */
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "fuse/rig.h"

#define PAGE ((ssize_t)4096)
#define APPENDS 40
#define RECORD_BYTES 3000

static void write_at(int fd, const void *bytes, size_t size, off_t offset)
{
	ck_assert_msg(pwrite(fd, bytes, size, offset) == (ssize_t)size, "%s", strerror(errno));
}

START_TEST(writes_holes_and_sizes_reach_a_peer_and_outlast_the_mounts)
{
	size_t size = 5 * MIB + 123;
	char *model = random_bytes(size);
	int a, b;

	mount_nodes("ab");
	put_bytes("a/f", model, size);
	expect_bytes("b/f", model, size);
	a = open_file("a/f", O_RDWR);
	b = open_file("b/f", O_RDWR);

	memset(model + 70000, 'x', 9000);
	write_at(a, model + 70000, 9000, 70000);
	expect_bytes("b/f", model, size);
	OK(fallocate(b, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 1000, 2 * MIB));
	memset(model + 1000, 0, 2 * MIB);
	expect_bytes("a/f", model, size);
	OK(ftruncate(a, 3 * MIB + 1));
	memset(model + 3 * MIB + 1, 0, size - 3 * MIB - 1);
	OK(fallocate(b, 0, 4 * MIB, (off_t)(size - 4 * MIB)));
	OK(fallocate(b, FALLOC_FL_KEEP_SIZE, 6 * MIB, MIB));
	FAILS(fallocate(b, FALLOC_FL_ZERO_RANGE, 0, 1), EOPNOTSUPP);
	expect_bytes("a/f", model, size);
	OK(close(a) | close(b));

	a = open_file("a/sparse", O_RDWR | O_CREAT);
	write_at(a, "end", 3, (off_t)1 << 40);
	OK(close(a));
	ck_assert_int_eq(stat_of("b/sparse").st_size, ((off_t)1 << 40) + 3);
	ck_assert_int_le(stat_of("b/sparse").st_blocks, 128);

	put_text("a/last", "not synced");
	unmount_node('a');
	unmount_node('b');
	mount_with('c', ",ro");
	expect_bytes("c/f", model, size);
	expect_text("c/last", "not synced");
	FAILS(mkdir("c/d", 0755), EROFS);
}
END_TEST

static bool runs_on_linux(const char *at_least)
{
	struct utsname system;

	OK(uname(&system));
	return strverscmp(system.release, at_least) >= 0;
}

START_TEST(open_and_mapped_files_follow_a_peers_writes)
{
	char byte, *map;
	int a, b;

	mount_nodes("ab");
	put_bytes("a/f", random_bytes(2 * PAGE), 2 * PAGE);
	a = open_file("a/f", O_RDWR);
	b = open_file("b/f", O_RDWR);
	map = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, a, 0);
	ck_assert(map != MAP_FAILED);
	for (const char *round = "abcde"; *round; round++) {
		write_at(b, round, 1, 5);
		ck_assert(pread(a, &byte, 1, 5) == 1 && byte == *round);
		ck_assert_int_eq(map[5], *round);
		map[PAGE] = *round;
		OK(msync(map, 2 * PAGE, MS_SYNC));
		ck_assert(pread(b, &byte, 1, PAGE) == 1 && byte == *round);
	}
	map[7] = '!';
	OK(munmap(map, 2 * PAGE));
	OK(close(a) | close(b));
	ck_assert_int_eq(get_bytes("b/f", NULL)[7], '!');

	a = open_file("a/f", O_RDWR | O_APPEND);
	map = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, a, 0);
	ck_assert_int_eq(map != MAP_FAILED, runs_on_linux("6.6"));
	if (map != MAP_FAILED) {
		map[7] = '?';
		OK(munmap(map, PAGE));
		ck_assert_int_eq(get_bytes("b/f", NULL)[7], '?');
		ck_assert_int_eq(stat_of("b/f").st_size, 2 * PAGE);
	}
	OK(close(a));
}
END_TEST

/* The page goes to its node as a whole, so it must get there before the peer's write. */
START_TEST(mapped_store_does_not_undo_a_peers_later_write)
{
	char byte, *map;
	glob_t names;
	int a, b, c;

	mount_nodes("abc");
	put_bytes("b/f", random_bytes(PAGE), PAGE);
	for (int i = 0; i < 4; i++)
		put_text(TEXT("b/%d", i), "");
	a = open_file("a/f", O_RDWR);
	/* The writer then has the lock of the file's range. */
	if (_i) {
		ck_assert(!glob("c/*", 0, NULL, &names));
		globfree(&names);
		ck_assert(!glob("b/*", 0, NULL, &names));
		globfree(&names);
	}
	b = open_file("b/f", O_RDWR);
	c = open_file("c/f", O_RDONLY);
	map = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, a, 0);
	ck_assert(map != MAP_FAILED);
	for (char round = 'a'; round != 'f'; round++) {
		ck_assert(pread(a, &byte, 1, 0) == 1 && pread(c, &byte, 1, 0) == 1);
		map[0] = round;
		write_at(b, &round, 1, 1);
		OK(fsync(b) | msync(map, PAGE, MS_SYNC));
		ck_assert(pread(c, &byte, 1, 0) == 1 && byte == round);
		ck_assert(pread(c, &byte, 1, 1) == 1 && byte == round);
	}
	OK(munmap(map, PAGE));
	OK(close(a) | close(b) | close(c));
}
END_TEST

START_TEST(mapping_is_fresh_under_a_lock)
{
	const size_t size = 24 * MIB;
	volatile const char *map;
	int a, b;

	mount_nodes("ab");
	put_bytes("a/f", random_bytes(size), size);
	a = open_file("a/f", O_WRONLY);
	b = open_file("b/f", O_RDONLY);
	map = mmap(NULL, size, PROT_READ, MAP_SHARED, b, 0);
	ck_assert(map != MAP_FAILED);
	for (char round = 'a'; round != 'f'; round++) {
		for (size_t at = 0; at < size; at += PAGE)
			(void)map[at];
		write_at(a, &round, 1, size - 1);
		OK(flock(b, LOCK_SH));
		ck_assert_int_eq(map[size - 1], round);
		OK(flock(b, LOCK_UN));
	}
	OK(munmap((void *)map, size) | close(a) | close(b));
}
END_TEST

/* The kernel throws attributes away if it was told to drop the pages while it asked for them. */
START_TEST(seek_finds_the_end_while_the_pages_are_dropped)
{
	const int size = _i ? 1 : 6;
	pid_t seeker;
	bool wrote;
	int a, b;

	mount_nodes("ab");
	put_text("a/f", "old");
	a = open_file("a/f", O_RDWR);
	OK(fsync(a));
	b = open_file("b/f", O_RDWR);
	expect_text("a/f", "old");
	OK(kill(process_of('a'), SIGSTOP));
	/* No assertion until it runs again: a test that ended now would hang in close(). */
	wrote = !ftruncate(b, size) && !fsync(b);
	seeker = fork();
	if (!seeker)
		_exit((int)lseek(a, 0, SEEK_END));
	/* For its request to come first. A slow machine can only hide the bug. */
	usleep(100000);
	OK(kill(process_of('a'), SIGCONT));
	ck_assert(wrote && seeker > 0);
	ck_assert_int_eq(await_child(seeker), size);
	OK(close(a) | close(b));
}
END_TEST

static int append_records(const char *path)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT, 0644);
	char record[RECORD_BYTES];

	memset(record, *path, sizeof(record));
	for (int i = 0; i < APPENDS; i++) {
		if (write(fd, record, sizeof(record)) != sizeof(record))
			return errno;
		/* So that the nodes take turns. */
		usleep(1000);
	}
	return close(fd) ? errno : 0;
}

START_TEST(appends_from_three_nodes_stay_whole)
{
	unsigned counts[3] = { 0 };
	pid_t writers[3];
	const char *log;
	size_t size;
	int fd;

	mount_nodes("abc");
	for (int i = 0; i < 3; i++)
		writers[i] = start_child(append_records, TEXT("%c/log", 'a' + i));
	for (int i = 0; i < 3; i++)
		ck_assert_int_eq(await_child(writers[i]), 0);
	log = get_bytes("a/log", &size);
	ck_assert_uint_eq(size, 3 * APPENDS * RECORD_BYTES);
	for (const char *record = log; record < log + size; record += RECORD_BYTES) {
		ck_assert(*record >= 'a' && *record <= 'c' &&
			  !memcmp(record, record + 1, RECORD_BYTES - 1));
		counts[*record - 'a']++;
	}
	ck_assert(counts[0] == APPENDS && counts[1] == APPENDS);

	/* This kernel believes the file to be empty. */
	fd = open_file("a/late", O_RDWR | O_CREAT);
	OK(fcntl(fd, F_SETFL, O_APPEND));
	put_text("b/late", "first ");
	OK(write(fd, "second", 6));
	OK(close(fd));
	expect_text("b/late", "first second");
	expect_text("a/late", "first second");
}
END_TEST

static uint64_t free_blocks(const char *path)
{
	struct statvfs usage;

	OK(statvfs(path, &usage));
	return usage.f_bavail;
}

START_TEST(df_counts_the_inodes_in_use)
{
	struct statvfs usage;

	mount_nodes("a");
	put_bytes("a/one", "1", 1);
	put_bytes("a/two", "2", 1);
	OK(statvfs("a", &usage));
	ck_assert_uint_gt(usage.f_ffree, 0);
	ck_assert_uint_eq(usage.f_files - usage.f_ffree, 3);
}
END_TEST

START_TEST(open_file_survives_a_peers_unlink)
{
	char *data = random_bytes(MIB), *found = random_bytes(MIB);
	int fd;

	mount_nodes("ab");
	put_bytes("b/f", data, MIB);
	fd = open_file("a/f", O_RDWR);
	OK(unlink("b/f"));
	/* That is as far as the peer would go in freeing it. */
	unmount_node('b');
	write_at(fd, "new", 3, 0);
	memcpy(data, "new", sizeof("new") - 1);
	OK(fsync(fd));
	OK(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	ck_assert(pread(fd, found, MIB, 0) == MIB && !memcmp(found, data, MIB));
	FAILS(open("a/f", O_RDONLY), ENOENT);
	OK(close(fd));
}
END_TEST

START_TEST(synced_writes_outlast_a_crash_and_the_node_returns_at_once)
{
	static const int flags[] = { O_SYNC, O_DSYNC | O_APPEND, 0 };
	int fds[ARRAY_SIZE(flags)];

	/* Waiting for this lease would outlast the test. */
	mount_with('a', ",lease=600");
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		fds[i] = open_file(TEXT("a/%zu", i), O_WRONLY | O_CREAT | flags[i]);
		OK(write(fds[i], "durable", 7));
	}
	OK(fdatasync(fds[2]));
	OK(kill(process_of('a'), SIGKILL));
	await_exit('a');
	ck_assert_int_lt(mkdir("a/beneath", 0755), 0);
	mount_nodes("a");
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		expect_text(TEXT("a/%zu", i), "durable");
	assert_contains(get_bytes("a.log", NULL), "method=reboot proof=machine");
}
END_TEST

START_TEST(damaged_block_gives_eio_and_the_log_names_its_file)
{
	char *data = random_bytes(PAGE), page[PAGE];
	const char *disk, *block;
	int fd;

	mount_nodes("a");
	OK(mkdir("a/folder", 0755));
	put_bytes("a/folder/damaged", data, PAGE);
	put_text("a/sound", "sound");
	unmount_node('a');
	disk = get_bytes("disk", NULL);
	block = memmem(disk, DISK_BYTES, data, PAGE);
	ck_assert(block);
	fd = open_file("disk", O_WRONLY | O_SYNC);
	write_at(fd, &(char){ (char)~data[100] }, 1, block - disk + 100);

	mount_nodes("b");
	expect_text("b/sound", "sound");
	fd = open_file("b/folder/damaged", O_RDONLY);
	FAILS(read(fd, page, PAGE), EIO);
	OK(close(fd));
	OK(unlink("b/folder/damaged"));
	unmount_node('b');
	assert_contains(get_bytes("b.log", NULL), "checksum mismatch");
	assert_contains(get_bytes("b.log", NULL), "/folder/damaged");
}
END_TEST

START_TEST(full_disk_loses_nothing_and_deleting_gets_out_of_it)
{
	char *data = random_bytes(MIB), *found = random_bytes(MIB);
	size_t written = 0;
	ssize_t done;
	int fd;

	mount_nodes("ab");
	ck_assert_uint_gt(free_blocks("a") * PAGE, DISK_BYTES * 3 / 4);
	put_text("b/small", "small");
	fd = open_file("a/big", O_WRONLY | O_CREAT);
	while ((done = write(fd, data, MIB)) == MIB)
		written++;
	ck_assert_msg(done < 0 && errno == ENOSPC, "%zd: %s", done, strerror(errno));
	OK(close(fd));
	ck_assert_uint_gt(written * MIB, DISK_BYTES * 3 / 4);

	fd = open_file("b/big", O_RDONLY);
	for (size_t i = 0; i < written; i++)
		ck_assert(read(fd, found, MIB) == MIB && !memcmp(found, data, MIB));
	ck_assert_int_eq(read(fd, found, 1), 0);
	OK(close(fd));
	OK(unlink("b/big"));
	fd = open_file("b/again", O_WRONLY | O_CREAT);
	for (size_t i = 0; i < written / 2; i++)
		AWAIT(write(fd, data, MIB) == MIB || errno != ENOSPC);
	OK(close(fd));
	ck_assert_uint_eq(stat_of("a/again").st_size, written / 2 * MIB);
	expect_text("a/small", "small");
}
END_TEST

void add_data_cases(TCase *tcase)
{
	tcase_add_test(tcase, writes_holes_and_sizes_reach_a_peer_and_outlast_the_mounts);
	tcase_add_test(tcase, open_and_mapped_files_follow_a_peers_writes);
	tcase_add_loop_test(tcase, seek_finds_the_end_while_the_pages_are_dropped, 0, 2);
	tcase_add_loop_test(tcase, mapped_store_does_not_undo_a_peers_later_write, 0, 2);
	tcase_add_test(tcase, mapping_is_fresh_under_a_lock);
	tcase_add_test(tcase, appends_from_three_nodes_stay_whole);
	tcase_add_test(tcase, df_counts_the_inodes_in_use);
	tcase_add_test(tcase, open_file_survives_a_peers_unlink);
	tcase_add_test(tcase, synced_writes_outlast_a_crash_and_the_node_returns_at_once);
	tcase_add_test(tcase, damaged_block_gives_eio_and_the_log_names_its_file);
	tcase_add_test(tcase, full_disk_loses_nothing_and_deleting_gets_out_of_it);
}
