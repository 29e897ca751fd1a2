/* SPDX-License-Identifier: Apache-2.0 */
/* A gRPC completion queue whose completions run on a libuv loop. Loop thread only. */
#ifndef ETLM_ETCD_GRPC_COMPLETIONS_H
#define ETLM_ETCD_GRPC_COMPLETIONS_H

#include <grpc/grpc.h>
#include <uv.h>

/* The tag of a batch. */
struct completion {
	void (*run)(void *arg);
	void *arg;
};

struct completions;

/* Keeps gRPC initialised, and the loop alive, until it is closed. */
struct completions *completions_open(uv_loop_t *loop);
/* No batch may be outstanding, and no completion running. */
void completions_close(struct completions *completions);

grpc_completion_queue *completions_queue(const struct completions *completions);

#endif
