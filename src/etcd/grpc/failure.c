// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/failure.h"

#include <errno.h>
#include <string.h>

#include "base/must.h"

static const struct {
	const char *start;
	struct failure failure;
} known[] = {
	/* From the carrier, which had no connection to send the call on. */
	{ FAILURE_UNSENT, { -EAGAIN, true } },
	{ "DNS resolution failed", { -EAGAIN, true } },

	{ "etcdserver: no leader", { -EAGAIN, true } },
	{ "etcdserver: too many requests", { -EAGAIN, true } },
	{ "etcdserver: rpc not supported for learner", { -EAGAIN, true } },
	{ "etcdserver: invalid auth token", { -EAGAIN, false } },
	{ "etcdserver: revision of auth store is old", { -EAGAIN, false } },

	{ "etcdserver: requested lease not found", { -ENOENT, false } },

	{ "etcdserver: too many operations in txn request", { -EINVAL, false } },
	{ "etcdserver: duplicate key given in txn request", { -EINVAL, false } },
	{ "etcdserver: key is not provided", { -EINVAL, false } },
	{ "etcdserver: request is too large", { -EINVAL, false } },
	{ "grpc: received message larger than max", { -EINVAL, false } },
	{ "etcdserver: too large lease TTL", { -EINVAL, false } },
	{ "etcdserver: mvcc: required revision", { -EINVAL, false } },
	{ "etcdserver: permission denied", { -EINVAL, false } },
	{ "etcdserver: user name is empty", { -EINVAL, false } },

	/* The write that crosses the quota is applied and still gets this answer. */
	{ "etcdserver: mvcc: database space exceeded", { -ETIMEDOUT, false } },
};

struct failure failure_classify(const char *message)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strncmp(message, known[i].start, strlen(known[i].start)) == 0)
			return known[i].failure;
	}
	return (struct failure){ -ETIMEDOUT, true };
}
