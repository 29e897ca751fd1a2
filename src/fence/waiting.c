// SPDX-License-Identifier: Apache-2.0
#include "fence/waiting.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/must.h"

/* Shared by the waiter and the thread. The last of them frees it. */
struct call {
	blocking_fn *function;
	void *data;
	struct flag returned;
	atomic_bool given_up;
	atomic_int references;
};

void flag_init(struct flag *flag)
{
	atomic_init(&flag->raised, false);
	flag->fd = eventfd(0, EFD_CLOEXEC);
	ASSERT(flag->fd >= 0);
}

void flag_fini(struct flag *flag)
{
	close(flag->fd);
}

void flag_raise(struct flag *flag)
{
	flag->raised = true;
	ASSERT(eventfd_write(flag->fd, 1) == 0);
}

int wait_readable(int fd, uint64_t deadline_ms, const struct flag *closing)
{
	struct pollfd fds[] = { { .fd = fd, .events = POLLIN },
				{ .fd = closing->fd, .events = POLLIN } };

	for (uint64_t now_ms; (now_ms = clock_now_ms()) < deadline_ms;) {
		if (poll(fds, ARRAY_SIZE(fds), (int)MIN(deadline_ms - now_ms, INT_MAX)) > 0)
			return fds[0].revents ? 0 : -ECANCELED;
	}
	return -ETIMEDOUT;
}

static void call_free(struct call *call)
{
	flag_fini(&call->returned);
	free(call->data);
	free(call);
}

static void call_put(struct call *call)
{
	if (atomic_fetch_sub(&call->references, 1) == 1)
		call_free(call);
}

static void *call_run(void *arg)
{
	struct call *call = arg;

	call->function(call->data, &call->given_up);
	flag_raise(&call->returned);
	call_put(call);
	return NULL;
}

int wait_for_call(blocking_fn *function, void *data, size_t size, uint64_t deadline_ms,
		  const struct flag *closing)
{
	struct call *call = must_calloc(1, sizeof(*call));
	pthread_t thread;
	int status;

	call->function = function;
	call->data = memcpy(must_calloc(1, size), data, size);
	call->references = 2;
	flag_init(&call->returned);
	if (pthread_create(&thread, NULL, call_run, call)) {
		call_free(call);
		return -EAGAIN;
	}
	pthread_detach(thread);
	status = wait_readable(call->returned.fd, deadline_ms, closing);
	call->given_up = true;
	if (call->returned.raised) {
		memcpy(data, call->data, size);
		status = 0;
	}
	call_put(call);
	return status;
}
