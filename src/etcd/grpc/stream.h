/* SPDX-License-Identifier: Apache-2.0 */
/* A TCP connection to "host:port", from the name's lookup to the close. Loop thread only. */
#ifndef ETLM_ETCD_GRPC_STREAM_H
#define ETLM_ETCD_GRPC_STREAM_H

#include <uv.h>

struct stream_events {
	void (*connected)(void *arg);
	void (*received)(void *arg, const void *bytes, size_t size);
	/* The last event. @error is libuv's. */
	void (*broken)(void *arg, int error);
};

struct stream;

/* No event comes from inside any of these calls. */
struct stream *stream_open(uv_loop_t *loop, const char *address, const struct stream_events *events,
			   void *arg);
/* Only once it is connected. Takes over @bytes, which are from the heap. */
void stream_write(struct stream *stream, void *bytes, size_t size);
/* No further event comes. An event may call this. */
void stream_close(struct stream *stream);

#endif
