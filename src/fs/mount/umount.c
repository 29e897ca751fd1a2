// SPDX-License-Identifier: Apache-2.0
/*
 * The helper that umount(8) runs. The kernel tells a FUSE process of its unmount only afterwards,
 * so without it a shutdown could take the network away before all is published.
 */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libmount.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs/mount/protocol.h"

/* The process goes on if another namespace has the mount too. */
#define PATIENCE_MS 15000
#define SILENCE_S 2

struct server {
	int pidfd; /* or -1 */
	dev_t number;
	int error; /* of publishing */
};

/* On a thread, since no signal's handler runs during a call on the mount. */
static void *explain_wait(void *mount_point)
{
	sleep(SILENCE_S);
	dprintf(STDERR_FILENO,
		"umount: %s: still waiting for etcd or the device; without etcd, the mount gives "
		"up after twice its lease\n",
		(const char *)mount_point);
	return NULL;
}

static struct server publish_all(const char *mount_point)
{
	int root = open(mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct server server = { .pidfd = -1 };
	struct stat status;
	int32_t pid;

	/* ENOTCONN says that the mount was dead before. */
	if (root < 0) {
		server.error = errno == ECONNABORTED ? errno : 0;
		return server;
	}
	syncfs(root);
	if (ioctl(root, MOUNT_IOCTL_SYNC, &pid)) {
		server.error = errno;
	} else if (!fstat(root, &status)) {
		server.pidfd = pidfd_open(pid, 0);
		server.number = status.st_dev;
	}
	close(root);
	return server;
}

static bool is_still_mounted(dev_t number)
{
	struct libmnt_table *table = mnt_new_table_from_file("/proc/self/mountinfo");
	bool found = table && mnt_table_find_devno(table, number, MNT_ITER_FORWARD);

	mnt_unref_table(table);
	return found;
}

static int unmount(struct libmnt_context *context, const char *mount_point)
{
	struct server server = { .pidfd = -1 };
	char message[256] = "";
	pthread_t explainer;
	int exit_code;

	/* These two are for a mount that hangs. */
	if (!mnt_context_is_force(context) && !mnt_context_is_lazy(context)) {
		if (!pthread_create(&explainer, NULL, explain_wait, (void *)mount_point))
			pthread_detach(explainer);
		server = publish_all(mount_point);
	}
	mnt_context_set_target(context, mount_point);
	exit_code = mnt_context_get_excode(context, mnt_context_umount(context), message,
					   sizeof(message));
	if (*message)
		fprintf(stderr, "umount: %s: %s\n", mount_point, message);
	if (server.error == EIO)
		fprintf(stderr, "umount: %s: written data has been lost; see the log\n",
			mount_point);
	if (server.error == ECONNABORTED || server.error == ENOTCONN)
		fprintf(stderr,
			"umount: %s: the mount has failed, and lost what it had not published; see "
			"the log\n",
			mount_point);
	if (!exit_code && server.pidfd >= 0 && !is_still_mounted(server.number) &&
	    !poll(&(struct pollfd){ .fd = server.pidfd, .events = POLLIN }, 1, PATIENCE_MS))
		fprintf(stderr,
			"umount: %s: unmounted, but its process goes on: it waits for etcd, or "
			"another namespace has the mount\n",
			mount_point);
	return exit_code;
}

int main(int argc, char **argv)
{
	struct libmnt_context *context = mnt_new_context();
	bool is_usable = context && !mnt_context_init_helper(context, MNT_ACT_UMOUNT, 0);
	int exit_code = MNT_EX_USAGE;

	for (int letter; is_usable && (letter = getopt(argc, argv, "flnrvt:")) > 0;)
		is_usable = !mnt_context_helper_setopt(context, letter, optarg);
	if (is_usable && argc - optind == 1)
		exit_code = unmount(context, argv[optind]);
	else
		fputs("usage: umount." MOUNT_TYPE " MOUNTPOINT [-flnrv]\n", stderr);
	mnt_free_context(context);
	return exit_code;
}
