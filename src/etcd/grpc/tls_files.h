/* SPDX-License-Identifier: Apache-2.0 */
/* The ca, cert and key files as they were at one moment, checked against each other. */
#ifndef ETLM_ETCD_GRPC_TLS_FILES_H
#define ETLM_ETCD_GRPC_TLS_FILES_H

#include <openssl/types.h>

#include "base/arena.h"
#include "etcd/access.h"

/* It never changes once loaded. Its references belong to one thread at a time. */
struct tls_files {
	const char *problem; /* names a file and the cause; if set, nothing else is of use */
	const struct etcd_access *access;
	const char *ca, *cert, *key; /* PEM; the last two may be NULL */
	SSL_CTX *context;

	struct arena *arena;
	unsigned references;
};

/* Blocks. @access outlives the result. */
struct tls_files *tls_files_load(const struct etcd_access *access);

/* Both let NULL pass. */
struct tls_files *tls_files_get(struct tls_files *files);
void tls_files_put(struct tls_files *files);

#endif
