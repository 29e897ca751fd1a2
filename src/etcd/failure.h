/* SPDX-License-Identifier: Apache-2.0 */
/* What a failed call says about its outcome, about the member and about our access. */
#ifndef ETLM_ETCD_FAILURE_H
#define ETLM_ETCD_FAILURE_H

#include <stdbool.h>

#define FAILURE_TEXT_BYTES 400

/* How the text starts when a call had no connection to go on: ours, and that of gRPC's C core. */
#define FAILURE_UNSENT "cannot connect"
#define FAILURE_CORE_UNSENT "failed to connect to all addresses"
#define FAILURE_NO_LOGIN "cannot log in"
#define FAILURE_FOREIGN "the reply is not etcd's"
#define FAILURE_FROM_ETCD "etcdserver: "

enum access_verdict {
	ACCESS_UNSAID,
	ACCESS_STALE,	  /* the token has lapsed, or users and roles have changed since */
	ACCESS_ANONYMOUS, /* etcd wants a user */
	ACCESS_WRONG,	  /* no such user, or not that password */
	ACCESS_DENIED,	  /* to this user */
	ACCESS_OPEN,	  /* etcd has no use for a login */
};

struct failure {
	int status; /* as in etcd/transport.h */
	bool blames_member;
	enum access_verdict access;
	const char *advice; /* to go after the text; may be empty */
};

/* gRPC's status codes mix outcomes that are known with ones that are not, so the text decides. */
struct failure failure_classify(const char *message);

#define FAILURE_NO_ACCESS "no access to etcd"

/* What to say before a reply's .error: FAILURE_NO_ACCESS if that is its cause, else @otherwise. */
const char *failure_headline(const char *error, const char *otherwise);

#endif
