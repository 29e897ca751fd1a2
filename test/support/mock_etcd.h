/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A gRPC server on loopback and on the test's loop, for what Debian's etcd cannot be made to do:
 * the stricter checks of later releases, a call that hangs, and odd answers. It stores nothing.
 */
#ifndef ETLM_TEST_SUPPORT_MOCK_ETCD_H
#define ETLM_TEST_SUPPORT_MOCK_ETCD_H

#include <etcd.pb-c.h>
#include <stdbool.h>
#include <uv.h>

#include "base/arena.h"

enum mock_method {
	MOCK_LOGIN,
	MOCK_TXN,
	MOCK_RENEW,
	MOCK_STATUS,
	MOCK_COMPACT,
	MOCK_MEMBERS,
	MOCK_METHODS
};

struct mock_etcd {
	const char *address;
	struct {
		unsigned calls;	   /* requests that have arrived */
		bool checks_token; /* for each request, against .token */
		bool hangs;
		const char *error; /* the answer to all, if set */
	} methods[MOCK_METHODS];
	const char *token; /* what a login gets, and the only valid one */
	const char *http_status;
	Pb__MembersReply members;
	unsigned greeting_ms;	   /* how long a new connection goes unread */
	unsigned connection_count; /* ever accepted */

	/* The rest is private. */
	struct arena *arena;
	uv_tcp_t listener;
	struct mock_connection *connections;
	unsigned handles;
};

struct mock_etcd *mock_etcd_start(uv_loop_t *loop);
/* It is freed as the loop runs on. */
void mock_etcd_stop(struct mock_etcd *mock);

/* The mock itself has the id 1, and is listed only through the result. */
Pb__Member *mock_etcd_add_member(struct mock_etcd *mock, const char *url, bool is_learner);

#endif
