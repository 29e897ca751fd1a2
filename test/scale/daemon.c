// SPDX-License-Identifier: Apache-2.0
/*
 * What turns etlmd into scale_etlmd, through the linker's --wrap: its kernel is the process that
 * listens at $ETLM_SCALE_KERNEL, and it needs no privilege. All else is etlmd's own.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/must.h"
#include "daemon/reclaim.h"
#include "etlm_check.h"
#include "kernel/netlink.h"

/* As with netlink. */
#define MESSAGES_PER_WAKE 32

struct kernel_link *socket_open(uv_loop_t *loop) __asm__("__wrap_netlink_open");
const char *lock_memory_if_allowed(void) __asm__("__wrap_reclaim_keep_clear");
int keep_priority(void) __asm__("__wrap_setpriority");

static struct kernel_link kernel;
static uv_poll_t readable;
static int kernel_fd;

static void socket_send(struct kernel_link *link, const void *bytes, size_t size)
{
	if (send(kernel_fd, bytes, size, MSG_NOSIGNAL) < 0)
		link->broken(link->arg);
}

static void socket_read(uv_poll_t *poll, int status, int events)
{
	__u64 message[ETLM_MESSAGE_BYTES / sizeof(__u64)];

	(void)poll, (void)status, (void)events;
	for (int i = 0; i < MESSAGES_PER_WAKE; i++) {
		ssize_t size = recv(kernel_fd, message, sizeof(message), MSG_DONTWAIT);

		if (size <= 0) {
			if (!size || errno != EAGAIN)
				kernel.broken(kernel.arg);
			return;
		}
		ASSERT(etlm_records_valid(message, size, false));
		kernel.received(kernel.arg, message, size);
	}
}

static void socket_close(struct kernel_link *link)
{
	(void)link;
	uv_close((uv_handle_t *)&readable, NULL);
}

struct kernel_link *socket_open(uv_loop_t *loop)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("ETLM_SCALE_KERNEL");

	ASSERT(path);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	kernel_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	ASSERT(connect(kernel_fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	ASSERT(uv_poll_init(loop, &readable, kernel_fd) == 0);
	ASSERT(uv_poll_start(&readable, UV_READABLE, socket_read) == 0);
	/* The module takes a message within the call that sends it. */
	ASSERT(fcntl(kernel_fd, F_SETFL, 0) == 0);
	kernel = (struct kernel_link){ .send = socket_send, .close = socket_close };
	return &kernel;
}

/* It makes all of the libraries resident, and so counts for the figures. */
const char *lock_memory_if_allowed(void)
{
	if (!geteuid())
		reclaim_lock_memory();
	return NULL;
}

int keep_priority(void)
{
	return 0;
}
