// SPDX-License-Identifier: Apache-2.0
#include "daemon/keeper_loop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/must.h"
#include "cluster/timeouts.h"
#include "etcd/grpc_transport.h"

/*
 * The lease lasts 2 s from the daemon's last renewal. The first try is at 0.6 s, and after one
 * frozen member the second is at 1.05 s.
 */
#define SILENCE_MS 600
#define LEAST_DEADLINE_MS 400
#define RETRY_MS 50
#define REHEARSE_MS 2000

struct keeping {
	const struct config *config;
	unsigned limit_ms;
	uv_loop_t loop;
	uv_poll_t daemon;
	uv_timer_t timer;
	struct etcd_transport *transport;

	int socket;
	int64_t lease;
	uint64_t heard_ms;

	bool busy;
	int64_t asked; /* the lease in the latest call */
	uint64_t asked_ms, renew_ms, rehearse_ms;
	uint64_t deadline_ms; /* for each call */

	bool orphaned;
	int tally; /* a file to which each orphan adds a byte, or -1 */
	off_t place;
};

static void keeping_advance(struct keeping *keeping);

static void keeping_set_lease(struct keeping *keeping, int64_t lease)
{
	static const int polite_signals[] = { SIGHUP, SIGINT, SIGTERM };

	if (!lease != !keeping->lease) {
		for (size_t i = 0; i < ARRAY_SIZE(polite_signals); i++)
			signal(polite_signals[i], lease ? SIG_IGN : SIG_DFL);
	}
	keeping->lease = lease;
}

/* Without the file, the time limit alone bounds the number of orphans. */
static void keeping_join_orphans(struct keeping *keeping)
{
	char path[sizeof(keeping->config->socket) + sizeof(".keepers")];

	snprintf(path, sizeof(path), "%s.keepers", keeping->config->socket);
	keeping->tally = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, 0600);
	if (keeping->tally >= 0 && write(keeping->tally, ".", 1) == 1)
		keeping->place = lseek(keeping->tally, 0, SEEK_CUR);
}

/* One successor is not enough: its daemon may have died before the member key moved to it. */
static bool keeping_is_superseded(const struct keeping *keeping)
{
	struct stat tally;

	return keeping->place > 0 && !fstat(keeping->tally, &tally) &&
	       tally.st_size - keeping->place >= KEEPER_MAX_ORPHANS;
}

static void keeping_hear(uv_poll_t *daemon, int status, int events)
{
	struct keeping *keeping = daemon->data;
	int64_t lease;
	ssize_t size;

	(void)events;
	while ((size = read(keeping->socket, &lease, sizeof(lease))) == sizeof(lease)) {
		keeping_set_lease(keeping, lease);
		keeping->heard_ms = uv_now(&keeping->loop);
		keeping->renew_ms = keeping->heard_ms + SILENCE_MS;
	}
	if (status || size >= 0 || errno != EAGAIN) {
		uv_poll_stop(daemon);
		keeping->orphaned = true;
		keeping->renew_ms = 0;
		if (keeping->lease)
			keeping_join_orphans(keeping);
	}
	keeping_advance(keeping);
}

/*
 * A call that runs out of time loses its connection. Where a handshake takes longer than the
 * deadline, no call would ever succeed. So a slow call doubles it, and quick ones wear it down.
 */
static void keeping_fit_deadline(struct keeping *keeping, uint64_t took_ms)
{
	uint64_t fit_ms = MAX(2 * took_ms, keeping->deadline_ms * 7 / 8);

	keeping->deadline_ms = MAX(MIN(fit_ms, keeping->config->timeout_ms), LEAST_DEADLINE_MS);
	etcd_grpc_set_deadline(keeping->transport, keeping->deadline_ms);
}

static void keeping_take_reply(void *arg, const struct etcd_reply *reply)
{
	struct keeping *keeping = arg;
	uint64_t now_ms = uv_now(&keeping->loop);
	uint64_t next_ms = now_ms + (reply->status ? RETRY_MS : RENEW_MS);

	keeping->busy = false;
	keeping_fit_deadline(keeping, now_ms - keeping->asked_ms);
	keeping->rehearse_ms = now_ms + REHEARSE_MS;
	if (keeping->asked == keeping->lease) {
		if (reply->status == -ENOENT)
			keeping_set_lease(keeping, 0);
		else if (keeping->renew_ms < next_ms)
			keeping->renew_ms = next_ms;
	}
	keeping_advance(keeping);
}

static void keeping_wake(uv_timer_t *timer)
{
	keeping_advance(timer->data);
}

static void keeping_renew(struct keeping *keeping, int64_t lease)
{
	keeping->busy = true;
	keeping->asked = lease;
	keeping->asked_ms = uv_now(&keeping->loop);
	keeping->transport->lease_renew(keeping->transport, lease, keeping_take_reply, keeping);
}

static void keeping_advance(struct keeping *keeping)
{
	uint64_t now_ms = uv_now(&keeping->loop), wake_ms = keeping->rehearse_ms;

	if (now_ms - keeping->heard_ms >= keeping->limit_ms || keeping_is_superseded(keeping))
		keeping_set_lease(keeping, 0);
	if (keeping->orphaned && !keeping->lease) {
		uv_stop(&keeping->loop);
		return;
	}
	if (keeping->busy)
		return;
	if (keeping->lease && keeping->renew_ms < wake_ms)
		wake_ms = keeping->renew_ms;

	/* Renewing lease 0, which never exists, keeps a stream open to a member that answers. */
	if (now_ms >= wake_ms)
		keeping_renew(keeping, now_ms >= keeping->renew_ms ? keeping->lease : 0);
	else
		uv_timer_start(&keeping->timer, keeping_wake, wake_ms - now_ms, 0);
}

/* The daemon starts at the first endpoint, and may be silent because that one is frozen. */
static struct etcd_transport *connect_from_second(uv_loop_t *loop, const struct config *config)
{
	size_t count = config->endpoint_count;
	const char *endpoints[count];

	for (size_t i = 0; i < count; i++)
		endpoints[i] = config->endpoints[(i + 1) % count];
	return (config->lean ? etcd_lean_open : etcd_grpc_open)(
		loop, &(struct etcd_grpc_options){ endpoints, count, LEAST_DEADLINE_MS,
						   &config->access });
}

void keeper_loop_run(const struct config *config, unsigned limit_ms, int socket)
{
	/* Static, because gRPC's poller outlives this call. */
	static struct keeping keeping;

	keeping = (struct keeping){
		.config = config, .limit_ms = limit_ms, .socket = socket, .tally = -1
	};
	signal(SIGPIPE, SIG_IGN);
	ASSERT(uv_loop_init(&keeping.loop) == 0);
	ASSERT(uv_poll_init(&keeping.loop, &keeping.daemon, socket) == 0);
	uv_timer_init(&keeping.loop, &keeping.timer);
	keeping.daemon.data = keeping.timer.data = &keeping;
	uv_poll_start(&keeping.daemon, UV_READABLE, keeping_hear);
	keeping.transport = connect_from_second(&keeping.loop, config);
	keeping_advance(&keeping);
	uv_run(&keeping.loop, UV_RUN_DEFAULT);
}
