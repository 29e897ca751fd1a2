/* SPDX-License-Identifier: Apache-2.0 */
/* A TCP or TLS connection to "host:port", by the first target that takes it. Loop thread only. */
#ifndef ETLM_ETCD_GRPC_STREAM_H
#define ETLM_ETCD_GRPC_STREAM_H

#include <uv.h>

#include "etcd/grpc/lookup.h"
#include "etcd/grpc/tls_files.h"

struct stream_events {
	void (*connected)(void *arg);
	void (*received)(void *arg, const void *bytes, size_t size);
	/* The last event. @why starts with FAILURE_UNSENT if the server cannot have read a byte. */
	void (*broken)(void *arg, const char *why);
};

struct stream;

/* No event comes from inside any of these calls. @files is NULL for plain text. */
struct stream *stream_open(uv_loop_t *loop, const char *address, const struct route *route,
			   struct tls_files *files, const struct stream_events *events, void *arg);
/* Only once it is connected. */
void stream_write(struct stream *stream, const void *bytes, size_t size);
/* No further event comes. An event may call this. */
void stream_close(struct stream *stream);

#endif
