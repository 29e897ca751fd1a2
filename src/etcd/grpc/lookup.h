/* SPDX-License-Identifier: Apache-2.0 */
/* From "host:port" to the addresses that can be dialled. */
#ifndef ETLM_ETCD_GRPC_LOOKUP_H
#define ETLM_ETCD_GRPC_LOOKUP_H

#include <netinet/in.h>
#include <uv.h>

#define ROUTE_MAX_TARGETS 16

/* To be tried in order. */
struct route {
	size_t count;
	union target {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} targets[ROUTE_MAX_TARGETS];
	int error; /* of getaddrinfo(), if there is none */
};

/* Without brackets. The caller frees it. */
char *address_copy_host(const char *address);
/* Blocks, unless the host is numeric. */
struct route route_find(const char *address);

/* Called once, from the loop; the lookup is gone by then. */
typedef void lookup_fn(void *arg, const struct route *route);

/*
 * On a thread that nobody waits for: libuv's pool would let a dead name server hold up the exit.
 * NULL if the process is out of descriptors or threads.
 */
struct lookup *lookup_start(uv_loop_t *loop, const char *address, lookup_fn *done, void *arg);
void lookup_abandon(struct lookup *lookup);

#endif
