// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/attachment.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/must.h"
#include "fence/files.h"
#include "fs/mount/protocol.h"

#define READ_AHEAD_KIB "8192"
#define GUARD_END_MS 1000
#define CRASH_STACK_BYTES 65536
/* The halves of the node's number, and its generation. */
#define FUSE_HANDLE_TYPE 0x81

/* Of what is mounted there, without a request to it; or 0. */
static dev_t number_at(const char *path)
{
	struct statx found;

	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &found))
		return 0;
	return makedev(found.stx_dev_major, found.stx_dev_minor);
}

static bool has_our_type(const char *mount_point)
{
	struct libmnt_table *table = mnt_new_table_from_file("/proc/self/mountinfo");
	struct libmnt_fs *top =
		table ? mnt_table_find_devno(table, number_at(mount_point), MNT_ITER_BACKWARD)
		      : NULL;
	bool has = top && mnt_fs_match_fstype(top, MOUNT_TYPE);

	mnt_unref_table(table);
	return has;
}

bool attachment_prepare(const char *mount_point, struct problem *problem)
{
	struct statfs usage;
	struct stat status;

	if (has_our_type(mount_point) && statfs(mount_point, &usage) &&
	    (errno == ENOTCONN || errno == ECONNABORTED))
		umount2(mount_point, MNT_DETACH);
	if (stat(mount_point, &status))
		problem_set(problem, errno, "cannot mount on %s: %m", mount_point);
	else if (!S_ISDIR(status.st_mode))
		problem_set(problem, ENOTDIR, "cannot mount on %s: it is no folder", mount_point);
	return !problem->error;
}

/* By a mount of our own, since the system may have none of fusectl. */
static int open_abort(dev_t number)
{
	int context = fsopen("fusectl", FSOPEN_CLOEXEC), root = -1, fd = -1, error;

	if (context >= 0 && !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	/* The folder's name is the kernel's own form of the number, whose major is 0. */
	if (root >= 0)
		fd = openat(root, PATH("%u/abort", minor(number)), O_WRONLY | O_CLOEXEC);
	error = errno;
	if (root >= 0)
		close(root);
	if (context >= 0)
		close(context);
	return fd < 0 ? -error : fd;
}

void attachment_abort(const struct attachment *attachment)
{
	while (write(attachment->abort_fd, "1", 1) < 0 && errno == EINTR)
		;
}

struct guard_orders {
	const struct attachment *attachment;
	pid_t parent;
};

/*
 * A thread that has the kernel drop a page may wait, past any signal, for a request to be answered.
 * If the process were killed then, it would never end, and its callers would hang with it.
 */
static void guard(const void *arg)
{
	const struct guard_orders *orders = arg;
	unsigned kept = orders->attachment->abort_fd;
	sigset_t signals;

	close_range(0, kept - 1, 0);
	close_range(kept + 1, ~0U, 0);
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	prctl(PR_SET_NAME, "etlmfs-guard");
	/* It comes when the main thread ends, whatever the others do. */
	prctl(PR_SET_PDEATHSIG, SIGUSR1);
	while (getppid() == orders->parent && sigwaitinfo(&signals, NULL) < 0)
		;
	attachment_abort(orders->attachment);
}

static const struct attachment *crashing;

static void abort_and_crash(int signal)
{
	attachment_abort(crashing);
	raise(signal);
}

/* A crash waits for such a thread too, before the main thread ends and the guard could hear. */
static void abort_on_crashes(const struct attachment *attachment)
{
	static const int signals[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGQUIT, SIGSEGV };
	static char stack[CRASH_STACK_BYTES];
	const struct sigaction action = { .sa_handler = abort_and_crash,
					  .sa_flags = (int)(SA_ONSTACK | SA_RESETHAND) };
	struct sigaction old;

	crashing = attachment;
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	/* A sanitizer's handler stays. */
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(signals[i], &action, NULL);
}

bool attachment_make(struct attachment *attachment, int fuse_fd,
		     const struct mount_options *options, struct problem *problem)
{
	const char *data = arena_printf(
		options->arena,
		"fd=%d,rootmode=%o,user_id=0,group_id=0,default_permissions,allow_other", fuse_fd,
		S_IFDIR);
	int error;

	*attachment = (struct attachment){ .mount_point = options->mount_point };
	if (mount(options->device, options->mount_point, MOUNT_TYPE, options->flags, data)) {
		problem_set(problem, errno, "cannot mount on %s: %m", options->mount_point);
		return false;
	}
	attachment->number = number_at(options->mount_point);
	error = attachment->abort_fd = open_abort(attachment->number);
	if (error >= 0)
		error = child_start(&attachment->guard, guard,
				    &(struct guard_orders){ attachment, getpid() });
	if (!error) {
		abort_on_crashes(attachment);
		return true;
	}
	problem_set(problem, -error, "cannot take control of the FUSE connection: %s",
		    strerror(-error));
	if (attachment->abort_fd >= 0)
		close(attachment->abort_fd);
	umount2(options->mount_point, MNT_DETACH);
	return false;
}

void attachment_tune(const struct attachment *attachment)
{
	int error = file_write(PATH("/sys/class/bdi/0:%u/read_ahead_kb", minor(attachment->number)),
			       READ_AHEAD_KIB);

	if (error)
		log_line(LOG_WARNING, "cannot raise the read-ahead error=\"%s\"", strerror(-error));
}

void attachment_detach(const struct attachment *attachment)
{
	int root;

	/* By now the path may lead to some other mount. */
	if (number_at(attachment->mount_point) != attachment->number)
		return;
	root = open(attachment->mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (root >= 0) {
		syncfs(root);
		close(root);
	}
	if (number_at(attachment->mount_point) == attachment->number)
		umount2(attachment->mount_point, MNT_DETACH);
}

int attachment_open_inode(const struct attachment *attachment, uint64_t inode)
{
	const uint32_t id[] = { inode >> 32, inode, 0 };
	struct file_handle *handle = alloca(sizeof(*handle) + sizeof(id));
	int fd = -ENODEV;

	*handle =
		(struct file_handle){ .handle_bytes = sizeof(id), .handle_type = FUSE_HANDLE_TYPE };
	memcpy(handle->f_handle, id, sizeof(id));
	/* A descriptor of the root would do too, but opening a folder lists it. */
	if (unshare(CLONE_FS) || chdir(attachment->mount_point))
		return -errno;
	if (number_at(".") == attachment->number) {
		fd = open_by_handle_at(AT_FDCWD, handle, O_PATH | O_CLOEXEC);
		fd = fd < 0 ? -errno : fd;
	}
	ASSERT(!chdir("/"));
	return fd;
}

void attachment_fini(struct attachment *attachment)
{
	attachment_abort(attachment);
	child_kill(&attachment->guard);
	child_await(&attachment->guard, clock_now_ms() + GUARD_END_MS);
	close(attachment->abort_fd);
	attachment->abort_fd = -1;
}
