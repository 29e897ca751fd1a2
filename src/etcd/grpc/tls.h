/* SPDX-License-Identifier: Apache-2.0 */
/* The client's side of one TLS connection, as bytes in and bytes out. It does no I/O. */
#ifndef ETLM_ETCD_GRPC_TLS_H
#define ETLM_ETCD_GRPC_TLS_H

#include <sys/types.h>

#include "etcd/grpc/tls_files.h"

struct tls;

/* Begins the handshake. The server's certificate must name @host, which may be an IP address. */
struct tls *tls_new(struct tls_files *files, const char *host);
void tls_free(struct tls *tls);

/* What came from the server, and what must go to it. The latter returns 0 when that is all. */
void tls_take(struct tls *tls, const void *bytes, size_t size);
size_t tls_give(struct tls *tls, void *buffer, size_t size);

/* Also advances the handshake. Returns 0 if it needs more bytes, and -1 if it has failed. */
ssize_t tls_read(struct tls *tls, void *buffer, size_t size);
bool tls_is_established(const struct tls *tls);
/* Only once it is established. Returns false if it has failed. */
bool tls_write(struct tls *tls, const void *bytes, size_t size);

/* Why it failed. The text lives as long as @tls. */
const char *tls_problem(const struct tls *tls);
/* Under TLS 1.3 this comes after we take it for established, but the server has read no data. */
bool tls_was_refused(const struct tls *tls);

#endif
