// SPDX-License-Identifier: Apache-2.0
/* fcntl() and flock(), within a node and across nodes. */
#include <signal.h>
#include <sys/file.h>
#include <sys/time.h>

#include "fuse/rig.h"

#define ROUNDS 20

static int lock_bytes(int fd, int command, short type, off_t start, off_t size)
{
	return fcntl(fd, command,
		     &(struct flock){ .l_type = type, .l_start = start, .l_len = size });
}

static struct flock obstacle_for(int fd, int command)
{
	struct flock found = { .l_type = F_WRLCK };

	OK(fcntl(fd, command, &found));
	return found;
}

START_TEST(byte_ranges_exclude_peers_until_a_close)
{
	struct flock found;
	int a, b, other;

	mount_nodes("ab");
	a = open_file("a/f", O_RDWR | O_CREAT);
	b = open_file("b/f", O_RDWR);
	OK(lock_bytes(a, F_SETLK, F_WRLCK, 10, 10));
	FAILS(lock_bytes(b, F_SETLK, F_RDLCK, 19, 0), EAGAIN);
	OK(lock_bytes(b, F_SETLK, F_RDLCK, 20, 0));
	found = obstacle_for(b, F_GETLK);
	ck_assert(found.l_type == F_WRLCK && found.l_start == 10 && found.l_len == 10 &&
		  !found.l_pid);
	found = obstacle_for(a, F_GETLK);
	ck_assert(found.l_type == F_RDLCK && found.l_start == 20 && !found.l_len);
	OK(lock_bytes(a, F_SETLK, F_RDLCK, 0, 0));
	OK(lock_bytes(b, F_SETLK, F_UNLCK, 0, 0));
	ck_assert_int_eq(obstacle_for(a, F_GETLK).l_type, F_UNLCK);
	ck_assert_int_eq(obstacle_for(a, F_OFD_GETLK).l_type, F_RDLCK);

	/* Any close ends a process's locks, but only its own last one those of an open file. */
	other = open_file("a/f", O_RDWR);
	OK(lock_bytes(other, F_OFD_SETLK, F_RDLCK, 0, 1));
	OK(close(a));
	OK(lock_bytes(b, F_SETLK, F_WRLCK, 1, 0));
	FAILS(lock_bytes(b, F_SETLK, F_WRLCK, 0, 1), EAGAIN);
	OK(close(other));
	OK(lock_bytes(b, F_SETLKW, F_WRLCK, 0, 1));
	OK(close(b));
}
END_TEST

START_TEST(flock_excludes_peers_and_ignores_byte_ranges)
{
	int a, b, twin;

	mount_nodes("ab");
	a = open_file("a/f", O_RDWR | O_CREAT);
	b = open_file("b/f", O_RDWR);
	twin = open_file("a/f", O_RDONLY);
	OK(flock(a, LOCK_EX));
	FAILS(flock(b, LOCK_SH | LOCK_NB), EWOULDBLOCK);
	FAILS(flock(twin, LOCK_SH | LOCK_NB), EWOULDBLOCK);
	OK(lock_bytes(b, F_SETLK, F_WRLCK, 0, 0));
	OK(close(twin));
	FAILS(flock(b, LOCK_SH | LOCK_NB), EWOULDBLOCK);
	OK(flock(a, LOCK_SH));
	OK(flock(b, LOCK_SH | LOCK_NB));
	FAILS(flock(b, LOCK_EX | LOCK_NB), EWOULDBLOCK);
	OK(close(a));
	OK(flock(b, LOCK_EX));
	OK(close(b));
}
END_TEST

static bool by_flock;

static int take_whole(int fd, bool take)
{
	if (by_flock)
		return (take && flock(fd, LOCK_SH)) || flock(fd, take ? LOCK_EX : LOCK_UN) ? -1 : 0;
	return lock_bytes(fd, F_SETLKW, take ? F_WRLCK : F_UNLCK, 0, 0);
}

static int count_up(const char *path)
{
	int fd = open(path, O_RDWR), count;

	for (int i = 0; i < ROUNDS; i++) {
		if (take_whole(fd, true) || pread(fd, &count, sizeof(count), 0) != sizeof(count))
			return errno;
		count++;
		if (pwrite(fd, &count, sizeof(count), 0) < 0 || take_whole(fd, false))
			return errno;
	}
	return 0;
}

static void ignore(int number)
{
	(void)number;
}

static int wait_until_a_signal(const char *path)
{
	const struct itimerval often = { { .tv_usec = 50000 }, { .tv_usec = 50000 } };
	int fd = open(path, O_RDWR);

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	return take_whole(fd, true) ? errno : 0;
}

START_TEST(waiters_take_turns_and_can_be_interrupted)
{
	const char *const *paths = WORDS("a/count", "a/count", "b/count", "b/count");
	pid_t counters[4];
	int fd;

	by_flock = _i;
	mount_nodes("ab");
	put_bytes("a/count", &(int){ 0 }, sizeof(int));
	fd = open_file("a/count", O_RDWR);
	OK(take_whole(fd, true));
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		counters[i] = start_child(count_up, paths[i]);
	ck_assert_int_eq(await_child(start_child(wait_until_a_signal, "a/count")), EINTR);
	ck_assert_int_eq(await_child(start_child(wait_until_a_signal, "b/count")), EINTR);
	expect_bytes("b/count", &(int){ 0 }, sizeof(int));
	OK(close(fd));
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		ck_assert_int_eq(await_child(counters[i]), 0);
	expect_bytes("b/count", &(int){ ARRAY_SIZE(counters) * ROUNDS }, sizeof(int));
}
END_TEST

void add_lock_cases(TCase *tcase)
{
	tcase_add_test(tcase, byte_ranges_exclude_peers_until_a_close);
	tcase_add_test(tcase, flock_excludes_peers_and_ignores_byte_ranges);
	tcase_add_loop_test(tcase, waiters_take_turns_and_can_be_interrupted, 0, 2);
}
