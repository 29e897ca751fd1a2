// SPDX-License-Identifier: Apache-2.0
#include "scale/stand_in.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"

static struct sim_kernel kernel;
static int listener, daemon_fd = -1;
static struct records unsent;

void stand_in_listen(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	ASSERT(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0);
	ASSERT(listen(listener, 1) == 0);
}

struct sim_space *stand_in_mount(const char *cluster, const char *volume)
{
	return sim_kernel_mount(&kernel, cluster, volume);
}

static void glock_complete(void *arg)
{
	struct glock *glock = arg;

	ASSERT(glock->lksb.sb_status == 0);
	glock->busy = glock->blocks_a_peer = false;
}

static void glock_block(void *arg, int mode)
{
	(void)mode;
	((struct glock *)arg)->blocks_a_peer = true;
}

void stand_in_lock(struct glock *glock, struct etlm_name name, unsigned mode)
{
	const struct table_caller caller = { &glock->lksb, glock_complete, glock_block, glock };
	__u32 flags = (glock->lksb.sb_lkid ? DLM_LKF_CONVERT : 0) |
		      (glock->lksb.sb_lvbptr ? DLM_LKF_VALBLK : 0);

	glock->busy = true;
	ASSERT(table_lock(&kernel.spaces->table, name, (int)mode, flags, &caller) == 0);
}

void stand_in_flush(void)
{
	while (sim_kernel_has_callback(&kernel))
		sim_kernel_call_back(&kernel, 0);
	while (daemon_fd >= 0 && (unsent.size || sim_kernel_has_records(&kernel))) {
		if (!unsent.size)
			unsent = sim_kernel_send(&kernel);
		/* The daemon would take an empty message for the end. */
		if (unsent.size &&
		    send(daemon_fd, unsent.bytes, unsent.size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
			return;
		records_fini(&unsent);
	}
}

static void stand_in_receive(void)
{
	__u64 message[ETLM_MESSAGE_BYTES / sizeof(__u64)];
	ssize_t size;

	while ((size = recv(daemon_fd, message, sizeof(message), MSG_DONTWAIT)) > 0)
		sim_kernel_receive(&kernel, message, size);
	if (size && errno == EAGAIN)
		return;
	close(daemon_fd);
	daemon_fd = -1;
	records_fini(&unsent);
}

bool stand_in_turn(int timeout_ms, int also_fd)
{
	struct pollfd fds[] = { { .fd = daemon_fd >= 0 ? daemon_fd : listener, .events = POLLIN },
				{ .fd = also_fd, .events = POLLIN } };

	stand_in_flush();
	if (unsent.size)
		fds[0].events |= POLLOUT;
	ASSERT(poll(fds, ARRAY_SIZE(fds), timeout_ms) >= 0);
	table_now_ms = clock_now_ms();
	if (daemon_fd >= 0) {
		stand_in_receive();
	} else if (fds[0].revents) {
		daemon_fd = accept(listener, NULL, NULL);
		sim_kernel_attach(&kernel);
	}
	stand_in_flush();
	return fds[1].revents;
}
