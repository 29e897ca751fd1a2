// SPDX-License-Identifier: Apache-2.0
#include "etcd/failure.h"

#include <errno.h>
#include <string.h>

#include "base/must.h"

static const struct {
	const char *start;
	int status;
	bool blames_member;
} plain[] = {
	/* From the carrier, which had no connection to send the call on. */
	{ FAILURE_UNSENT, -EAGAIN, true },
	{ FAILURE_CORE_UNSENT, -EAGAIN, true },

	{ "etcdserver: no leader", -EAGAIN, true },
	{ "etcdserver: too many requests", -EAGAIN, true },
	{ "etcdserver: rpc not supported for learner", -EAGAIN, true },
	{ FAILURE_NO_LOGIN, -EAGAIN, false },

	{ "etcdserver: requested lease not found", -ENOENT, false },

	{ "etcdserver: too many operations in txn request", -EINVAL, false },
	{ "etcdserver: duplicate key given in txn request", -EINVAL, false },
	{ "etcdserver: key is not provided", -EINVAL, false },
	{ "etcdserver: request is too large", -EINVAL, false },
	{ "grpc: received message larger than max", -EINVAL, false },
	{ "etcdserver: too large lease TTL", -EINVAL, false },
	{ "etcdserver: mvcc: required revision", -EINVAL, false },

	/* The write that crosses the quota is applied and still gets this answer. */
	{ "etcdserver: mvcc: database space exceeded", -ETIMEDOUT, false },
};

/*
 * etcd checks a token before it proposes a write, and the user's rights before it applies any part
 * of one. Only a read can get one of these after it has run.
 */
static const struct {
	const char *text;
	struct failure failure;
} of_access[] = {
	{ "invalid auth token", { -EAGAIN, false, ACCESS_STALE, "" } },
	{ "revision of auth store is old", { -EAGAIN, false, ACCESS_STALE, "" } },
	{ "revision in header is old", { -EAGAIN, false, ACCESS_STALE, "" } },
	{ "user name is empty",
	  { -EINVAL, false, ACCESS_ANONYMOUS, "; set [etcd] user and password_file" } },
	{ "permission denied",
	  { -EINVAL, false, ACCESS_DENIED, "; check the user's role, and [etcd] prefix" } },
	/* Where only root is let in, for the name in a certificate. */
	{ "user name not found",
	  { -EINVAL, false, ACCESS_DENIED, "; set [etcd] user and password_file" } },
	{ "authentication failed", { -EINVAL, false, ACCESS_WRONG, "" } },
	{ "authentication is not enabled", { -EINVAL, false, ACCESS_OPEN, "" } },
};

/* Returns the rest of @text, or NULL if it does not start so. */
static const char *after(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

struct failure failure_classify(const char *message)
{
	/* Some calls and releases pass on the errors of etcd's auth package untranslated. */
	const char *rest = after(message, FAILURE_FROM_ETCD);

	if (!rest)
		rest = after(message, "auth: ");
	for (size_t i = 0; rest && i < ARRAY_SIZE(of_access); i++) {
		if (after(rest, of_access[i].text))
			return of_access[i].failure;
	}
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		if (after(message, plain[i].start))
			return (struct failure){ plain[i].status, plain[i].blames_member,
						 ACCESS_UNSAID, "" };
	}
	return (struct failure){ -ETIMEDOUT, true, ACCESS_UNSAID, "" };
}

const char *failure_headline(const char *error, const char *otherwise)
{
	/* Each message comes after its endpoint, and there may be several. */
	for (const char *rest = error; (rest = strstr(rest, ": ")); rest++) {
		enum access_verdict access = failure_classify(rest + 2).access;

		if (access == ACCESS_ANONYMOUS || access == ACCESS_WRONG ||
		    access == ACCESS_DENIED || after(rest + 2, FAILURE_NO_LOGIN))
			return FAILURE_NO_ACCESS;
	}
	return otherwise;
}
