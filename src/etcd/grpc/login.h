/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps a client supplied with a token for its user, if it has a user. Loop thread only. */
#ifndef ETLM_ETCD_GRPC_LOGIN_H
#define ETLM_ETCD_GRPC_LOGIN_H

#include <stdbool.h>
#include <stdint.h>

#include "etcd/failure.h"

struct rpc;
struct rpc_client;

/* Starts zeroed. */
struct login {
	bool done;	 /* calls may go, with the token if there is one */
	char *token;	 /* NULL also while etcd has authentication off */
	unsigned serial; /* changes with the token */
	bool reading;	 /* the password */

	/* The rest is private to login.c. */
	uint64_t due_ms;
	struct rpc *latest; /* the attempt that waiting calls depend on, or NULL */
	uint64_t rest_ms, rest_until_ms;
	char refusal[FAILURE_TEXT_BYTES]; /* why it rests */
};

void login_fini(struct login *login);

/*
 * Logs in if it is time to. It goes with other calls, so that an idle client stays idle. Each call
 * that is waiting for a token will be resumed or failed.
 */
void login_poll(struct rpc_client *client);

/* etcd has refused a call that was sent when the serial was @serial. */
void login_discard(struct login *login, unsigned serial);

#endif
