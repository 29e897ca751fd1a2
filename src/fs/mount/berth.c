// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/berth.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <uuid.h>

#include "base/clock.h"
#include "base/folders.h"
#include "base/log.h"
#include "cluster/timeouts.h"
#include "config/boot.h"
#include "fence/files.h"
#include "fence/open.h"

/* Bytes of the lock file. */
enum { ALIVE, SERVING };

/* The holder may not have heard of its unmount yet. */
#define NOTICE_MS 1000
/* The holder of a disk may have to wait for its name before it enrols. */
#define ENROLMENT_MS (RETURN_MS + 5000)
#define LOOK_MS 10
/* PROC_PID_INIT_INO, which the kernel keeps the same. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFC

static bool lock_byte(int fd, off_t byte, uint64_t patience_ms)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };
	uint64_t deadline_ms = clock_now_ms() + patience_ms;

	while (fcntl(fd, F_OFD_SETLK, &lock)) {
		if (!clock_left_ms(deadline_ms))
			return false;
		uv_sleep(LOOK_MS);
	}
	return true;
}

static int open_lock(const char *path, struct problem *problem)
{
	int error = folders_make_for(path);
	int fd = error ? -1 : open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0) {
		error = error ? -error : errno;
		problem_set(problem, error, "cannot open %s: %s", path, strerror(error));
	}
	return fd;
}

/*
 * The same id, under the same name, says that the earlier process has stopped. The lock proves that
 * within one run of the kernel, and the hardware's id across a reboot. Containers share hardware
 * but not the lock, so they go without the second.
 */
static void name_machine(const struct config *config, char machine[UUID_TEXT_BYTES])
{
	char hardware[UUID_TEXT_BYTES] = "";
	struct stat space;
	uuid_t id = { 0 };

	if (config->aws.enabled)
		snprintf(hardware, sizeof(hardware), "%s", config->fence.ec2.instance);
	else
		machine_id_read(hardware);
	if (*hardware && !stat("/proc/self/ns/pid", &space) &&
	    space.st_ino == FIRST_PID_NAMESPACE) {
		const char *name = arena_printf(config->texts, "%s %s", hardware, config->socket);

		uuid_generate_sha1(id, (uuid_t){ 0 }, name, strlen(name));
	} else {
		uuid_generate_random(id);
	}
	uuid_unparse_lower(id, machine);
}

/* The file holds the kernel's boot id, the machine's id, and the last boot that registered. */
static void write_ids(const struct berth *berth, const char *machine, const char *boot)
{
	char kernel[UUID_TEXT_BYTES] = "-", text[3 * UUID_TEXT_BYTES + 1];
	int size;

	boot_id_read(kernel);
	size = snprintf(text, sizeof(text), "%s %s %-36s\n", kernel, machine, boot);
	if (pwrite(berth->fd, text, size, 0) != size)
		log_line(LOG_WARNING, "a mount after a crash will have to wait error=\"%m\"");
}

static void identify(const struct berth *berth, const struct config *config,
		     struct node_options *node)
{
	char kernel[UUID_TEXT_BYTES], noted[UUID_TEXT_BYTES], text[3 * UUID_TEXT_BYTES + 1] = "";
	struct identity *self = &node->self;
	uuid_t boot;

	if (pread(berth->fd, text, sizeof(text) - 1, 0) < 0 || !boot_id_read(kernel) ||
	    sscanf(text, "%36s %36s %36s", noted, self->machine, node->stopped_boot) < 2 ||
	    strcmp(noted, kernel) != 0 || uuid_parse(self->machine, boot)) {
		node->stopped_boot[0] = '\0';
		name_machine(config, self->machine);
		write_ids(berth, self->machine, "");
	}
	snprintf(self->node.text, sizeof(self->node.text), "%s", config->node);
	uuid_generate_random(boot);
	uuid_unparse_lower(boot, self->boot);
	memcpy(&node->run, boot, sizeof(node->run));
}

/* They last one boot, and that was the earlier process. */
static void remove_fence_notes(const struct config *config)
{
	glob_t notes = { 0 };

	glob(config_runtime_path(config->texts, config, "fence/*"), 0, NULL, &notes);
	for (size_t i = 0; i < notes.gl_pathc; i++)
		unlink(notes.gl_pathv[i]);
	globfree(&notes);
}

bool berth_take(struct berth *berth, struct config *config, struct node_options *node,
		struct problem *problem)
{
	const char *volumes = config_runtime_path(config->texts, config, "fs");
	const char *socket = arena_printf(config->texts, "%s/%s/%s/control.sock", volumes,
					  config->cluster, config->node);

	*berth = (struct berth){ .fd = -1, .disk_fd = -1, .volumes_folder = volumes };
	if (snprintf(config->socket, sizeof(config->socket), "%s", socket) >=
	    (int)sizeof(config->socket)) {
		problem_set(problem, ENAMETOOLONG,
			    "%s is too long for a socket; give the node a shorter name", socket);
		return false;
	}
	berth->fd = open_lock(config_runtime_path(config->texts, config, "lock"), problem);
	if (berth->fd < 0)
		return false;
	if (!lock_byte(berth->fd, SERVING, NOTICE_MS))
		problem_set(problem, EBUSY,
			    "volume \"%s\" is mounted on this machine already as node \"%s\"",
			    config->cluster, config->node);
	/* An unmount without etcd lasts until the node fences itself. */
	else if (!lock_byte(berth->fd, ALIVE, 3000ULL * node->lease_s + NOTICE_MS))
		problem_set(problem, EBUSY, "the last mount of volume \"%s\" is still unmounting",
			    config->cluster);
	if (problem->error)
		return false;
	identify(berth, config, node);
	remove_fence_notes(config);
	return true;
}

void berth_note_boot(const struct berth *berth, const struct identity *self)
{
	write_ids(berth, self->machine, self->boot);
}

void berth_begin_leaving(const struct berth *berth)
{
	fcntl(berth->fd, F_OFD_SETLK,
	      &(struct flock){ .l_type = F_UNLCK, .l_start = SERVING, .l_len = 1 });
}

bool berth_take_disk(struct berth *berth, dev_t disk, struct problem *problem)
{
	berth->disk_fd = open_lock(
		PATH("%s/disk@%u:%u", berth->volumes_folder, major(disk), minor(disk)), problem);
	if (berth->disk_fd >= 0 && !lock_byte(berth->disk_fd, ALIVE, ENROLMENT_MS))
		problem_set(problem, EBUSY,
			    "another node on this machine has the disk, whose reservations cannot "
			    "tell the two apart");
	return !problem->error;
}

void berth_free_disk(struct berth *berth)
{
	if (berth->disk_fd >= 0)
		close(berth->disk_fd);
	berth->disk_fd = -1;
}
