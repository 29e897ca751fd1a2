/* SPDX-License-Identifier: Apache-2.0 */
/* A TLS connection that is made only to learn why another one failed. Loop thread only. */
#ifndef ETLM_ETCD_GRPC_TLS_PROBE_H
#define ETLM_ETCD_GRPC_TLS_PROBE_H

#include <uv.h>

#include "etcd/grpc/lookup.h"
#include "etcd/grpc/tls_files.h"

/* Called once, from the loop; the probe is gone by then. @why is NULL if it learnt nothing. */
typedef void tls_probe_fn(void *arg, const char *why);

struct tls_probe *tls_probe_start(uv_loop_t *loop, const char *address, const struct route *route,
				  struct tls_files *files, tls_probe_fn *done, void *arg);
/* Makes it end soon. It has no deadline of its own. */
void tls_probe_cancel(struct tls_probe *probe);

#endif
