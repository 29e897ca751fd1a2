// SPDX-License-Identifier: Apache-2.0
/* The search of a node, and the walk along a path, on real processes and files. */
#include <errno.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "cli/inspect/lookup.h"
#include "inspect/gather.h"
#include "inspect/rig.h"

#define ODD_NAME "a) R\n\x1b\xff"

static struct question question = { .budget_ms = QUESTION_MAX_BUDGET_MS };
static struct evidence evidence;

/* Leaves out what other programs lock on the same file system. */
static const char *search(const char *glocks)
{
	const uint64_t inode = rig_make_file("f");
	size_t kept = 0;

	gather(&(struct scene){ .root = rig_mount("node", glocks), .cluster = "c" }, &question,
	       &evidence);
	for (size_t i = 0; i < evidence.count; i++)
		if (evidence.uses[i].id.name.number == inode)
			evidence.uses[kept++] = evidence.uses[i];
	evidence.count = kept;
	return rig_list(&evidence);
}

static void ask_about(unsigned type, uint64_t number, struct etlm_extent bytes)
{
	question_add(&question,
		     &(struct interest){ lock_id_make("home", (struct etlm_name){ type, number }),
					 bytes });
}

static pid_t spawn_until(const char *name, void (*work)(void), long call)
{
	pid_t pid = rig_spawn(name, work);

	rig_await_call(pid, call);
	return pid;
}

static void take_flock(void)
{
	rig_flock("f", LOCK_EX);
}

/* A kernel that accounts for steal time has a scheduler's clock for each CPU, and a slow one. */
static void stay_on_one_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(one), &one), 0);
}

START_TEST(flock_gets_the_processes_that_gfs2_does_not_name)
{
	unsigned long long inode = rig_make_file("f");
	uint64_t began_ns = uv_hrtime();
	const struct task *task = &evidence.uses[0].task;
	pid_t holder, waiter;

	stay_on_one_cpu();
	holder = spawn_until(ODD_NAME, take_flock, SYS_pause);
	waiter = spawn_until("waiter", take_flock, SYS_flock);
	usleep(300000);
	assert_contains(search(TEXT("G:  s:EX n:6/%llx f:q t:EX d:EX/0 a:0\n"
				    " H: s:EX f:EH e:0 p:0 [(none)] gfs2_flock+0x1/0x2 [gfs2]\n"
				    " H: s:EX f:EW e:0 p:0 [(none)] gfs2_flock+0x1/0x2 [gfs2]\n",
				    inode)),
			TEXT("flock/%llu holds EX pid=%d\nflock/%llu waits EX pid=%d\n", inode,
			     holder, inode, waiter));
	assert_lacks(rig_list(&evidence), "gfs2_flock");
	ck_assert_str_eq(evidence.problem, "");
	ck_assert_str_eq(task->name, "a) R???");
	ck_assert(task->state == 'S' && task->uid == getuid() && task->threads >= 1);
	ck_assert_int_ge(task->idle_ms, 10);
	ck_assert_int_le(task->idle_ms, (uv_hrtime() - began_ns) / 1000000 + 50);
	ck_assert_int_ge(task->age_ms, 250);
	ck_assert_int_le(task->age_ms, (uv_hrtime() - began_ns) / 1000000 + 50);
}
END_TEST

/* As a shell does with "flock 9". */
static void inherit_flock(void)
{
	int fd = rig_flock("f", LOCK_UN);

	if (!fork())
		_exit(flock(fd, LOCK_SH));
	wait(NULL);
}

START_TEST(flock_of_an_ended_process_is_traced_to_its_heir)
{
	unsigned long long inode = rig_make_file("f");
	pid_t heir = spawn_until("heir", inherit_flock, SYS_pause);

	ask_about(ETLM_FLOCK, inode, etlm_whole_file(ETLM_EX));
	ck_assert_str_eq(search(""), TEXT("flock/%llu holds PR pid=%d\n", inode, heir));
}
END_TEST

static void do_nothing(void)
{
}

/* To /proc/locks, this is the same as a stranger that has been given the taker's pid. */
START_TEST(flock_is_not_blamed_on_a_taker_that_has_closed_the_file)
{
	unsigned long long inode = rig_make_file("f");
	int fd = rig_flock("f", LOCK_EX);
	pid_t heir = spawn_until("heir", do_nothing, SYS_pause);

	close(fd);
	ask_about(ETLM_FLOCK, inode, etlm_whole_file(ETLM_EX));
	ck_assert_str_eq(search(""), TEXT("flock/%llu holds EX pid=%d\n", inode, heir));
}
END_TEST

/* A mapping keeps the open file, and with it the flock, but shows in no process's descriptors. */
START_TEST(flock_without_an_heir_describes_no_process)
{
	unsigned long long inode = rig_make_file("f");
	int fd = rig_flock("f", LOCK_EX);

	ck_assert_ptr_ne(mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0), MAP_FAILED);
	close(fd);
	ask_about(ETLM_FLOCK, inode, etlm_whole_file(ETLM_EX));
	search("");
	ck_assert_uint_eq(evidence.count, 1);
	ck_assert_int_eq(evidence.uses[0].task.pid, getpid());
	ck_assert_int_eq(evidence.uses[0].task.state, 0);
}
END_TEST

static void take_bytes(void)
{
	rig_fcntl("f", F_SETLK, F_WRLCK, 0, 10);
	rig_fcntl("f", F_SETLK, F_WRLCK, 100, 10);
	rig_fcntl("f", F_OFD_SETLK, F_WRLCK, 200, 10);
	rig_fcntl("f", F_SETLK, F_RDLCK, 300, 10);
}

static void await_bytes(void)
{
	rig_fcntl("f", F_SETLKW, F_RDLCK, 105, 1);
}

START_TEST(only_bytes_in_somebodys_way_are_told)
{
	unsigned long long inode = rig_make_file("f");
	pid_t holder = spawn_until("holder", take_bytes, SYS_pause);
	pid_t waiter = spawn_until("waiter", await_bytes, SYS_fcntl);

	ask_about(ETLM_PLOCK, inode, (struct etlm_extent){ 205, 305, ETLM_PR });
	ck_assert_str_eq(search(""), TEXT("plock/%llu holds EX 200-209 pid=%d\n"
					  "plock/%llu holds EX 100-109 pid=%d\n"
					  "plock/%llu waits PR 105-105 pid=%d\n",
					  inode, holder, inode, holder, inode, waiter));
}
END_TEST

START_TEST(search_says_what_it_could_not_read)
{
	search(NULL);
	assert_contains(evidence.problem, "c:home/glocks: No such file or directory");
	question.budget_ms = 0;
	search("G:  s:EX n:2/1 f:q t:EX d:EX/0 a:0\n");
	assert_contains(evidence.problem, "it had no time to read all of /");
}
END_TEST

static const char *steps;
static struct lookup last;

static void note_step(void *arg, const struct lookup *lookup)
{
	(void)arg;
	last = *lookup;
	if (!lookup->ended)
		steps = TEXT("%s%s\n", steps, lookup->path);
}

static const struct lookup *look_up(const char *path)
{
	struct mounts mounts = mounts_read(rig_mount("node", ""), "c");

	ck_assert_int_eq(mounts.count, 1);
	steps = "";
	lookup_walk(&(struct lookup_host){ .mounts = &mounts, .tell = note_step }, path);
	mounts_fini(&mounts);
	ck_assert(last.ended);
	return &last;
}

START_TEST(path_is_resolved_without_a_step_onto_the_file)
{
	const uint64_t inode = rig_make_file("a/b/" ODD_NAME);
	const char *whole = TEXT("%s/a/b/" ODD_NAME, workspace.folder);
	const char *const paths[] = { whole, "a/./b/../b//" ODD_NAME, "near/" ODD_NAME, "a/far" };

	ck_assert_int_eq(chdir(workspace.folder), 0);
	ck_assert_int_eq(symlink("a/b", "near"), 0);
	ck_assert_int_eq(symlink(whole, "a/far"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		ck_assert_int_eq(look_up(paths[i])->error, 0);
		ck_assert_str_eq(last.volume, "home");
		ck_assert_uint_eq(last.inode, inode);
		ck_assert_str_eq(last.path, whole);
		assert_contains(steps, "/a/b\n");
		assert_lacks(steps, ODD_NAME);
	}
}
END_TEST

START_TEST(bad_path_gets_its_error)
{
	rig_make_file("file");
	ck_assert_int_eq(chdir(workspace.folder), 0);
	ck_assert_int_eq(symlink("loop", "loop"), 0);
	ck_assert_int_eq(look_up("")->error, -ENOENT);
	ck_assert_int_eq(look_up("none")->error, -ENOENT);
	ck_assert_int_eq(look_up("file/below")->error, -ENOTDIR);
	ck_assert_int_eq(look_up("loop")->error, -ELOOP);
	ck_assert_int_eq(look_up("/proc/locks")->error, 0);
	ck_assert_str_eq(last.volume, "");
}
END_TEST

void add_gather_cases(TCase *tcase)
{
	tcase_add_test(tcase, flock_gets_the_processes_that_gfs2_does_not_name);
	tcase_add_test(tcase, flock_of_an_ended_process_is_traced_to_its_heir);
	tcase_add_test(tcase, flock_is_not_blamed_on_a_taker_that_has_closed_the_file);
	tcase_add_test(tcase, flock_without_an_heir_describes_no_process);
	tcase_add_test(tcase, only_bytes_in_somebodys_way_are_told);
	tcase_add_test(tcase, search_says_what_it_could_not_read);
	tcase_add_test(tcase, path_is_resolved_without_a_step_onto_the_file);
	tcase_add_test(tcase, bad_path_gets_its_error);
}
