// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/tls_probe.h"

#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"
#include "etcd/failure.h"
#include "etcd/grpc/stream.h"

struct tls_probe {
	struct stream *stream; /* NULL once it is ending */
	uv_idle_t ending;      /* only ever closed, for the callback that this brings */
	tls_probe_fn *done;
	void *arg;
	char why[FAILURE_TEXT_BYTES];
};

static void probe_ended(uv_handle_t *ending)
{
	struct tls_probe *probe = ending->data;

	probe->done(probe->arg, *probe->why ? probe->why : NULL);
	free(probe);
}

void tls_probe_cancel(struct tls_probe *probe)
{
	if (!probe->stream)
		return;
	stream_close(probe->stream);
	probe->stream = NULL;
	uv_close((uv_handle_t *)&probe->ending, probe_ended);
}

/* Only the server's next bytes show whether it has accepted our certificate. */
static void probe_connected(void *probe)
{
	stream_write(((struct tls_probe *)probe)->stream, NGHTTP2_CLIENT_MAGIC,
		     NGHTTP2_CLIENT_MAGIC_LEN);
}

static void probe_received(void *probe, const void *bytes, size_t size)
{
	(void)bytes, (void)size;
	tls_probe_cancel(probe);
}

static void probe_broken(void *arg, const char *why)
{
	struct tls_probe *probe = arg;

	/* Any other text would put in doubt a call that was never sent. */
	if (!strncmp(why, FAILURE_UNSENT, strlen(FAILURE_UNSENT)))
		snprintf(probe->why, sizeof(probe->why), "%s", why);
	tls_probe_cancel(probe);
}

struct tls_probe *tls_probe_start(uv_loop_t *loop, const char *address, const struct route *route,
				  struct tls_files *files, tls_probe_fn *done, void *arg)
{
	static const struct stream_events events = { probe_connected, probe_received,
						     probe_broken };
	struct tls_probe *probe = must_calloc(1, sizeof(*probe));

	probe->done = done;
	probe->arg = arg;
	uv_idle_init(loop, &probe->ending);
	probe->ending.data = probe;
	probe->stream = stream_open(loop, address, route, files, &events, probe);
	return probe;
}
