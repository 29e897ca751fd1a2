// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/login.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/must.h"
#include "etcd/grpc/access_file.h"
#include "etcd/grpc/rpc.h"
#include "etcd/grpc/wire.h"

/* By default a token lasts 5 minutes. The next is at hand before that. */
#define REFRESH_MS 120000
/* Each try at a password costs etcd about 100 ms of CPU. */
#define FIRST_REST_MS 1000
#define LONGEST_REST_MS 8000
/* So on a busy etcd a login may take longer than the call that needed it, and serve the next. */
#define LOGIN_DEADLINE_MS 5000
#define MAX_TOKEN_BYTES 4096

struct password {
	struct arena *arena;
	const char *text, *problem;
};

struct attempt {
	struct rpc rpc;
	bool padded; /* the password starts or ends with a blank */
};

void login_fini(struct login *login)
{
	free(login->token);
}

static void login_set_token(struct login *login, const char *token)
{
	free(login->token);
	login->token = token ? must_copy_text(token) : NULL;
	login->serial++;
}

void login_discard(struct login *login, unsigned serial)
{
	if (serial != login->serial)
		return;
	login_set_token(login, NULL);
	login->done = false;
}

static void login_succeed(struct rpc *rpc, const char *token)
{
	struct login *login = &rpc->client->login;

	if (login->latest == rpc)
		login->latest = NULL;
	login_set_token(login, token);
	login->done = true;
	login->due_ms = uv_now(rpc->client->loop) + REFRESH_MS;
	login->rest_until_ms = login->rest_ms = 0;
	rpc_client_resume(rpc->client);
}

/* For what another try at once would not mend. The token at hand stays in use. */
static void login_rest(struct rpc_client *client, const char *why)
{
	struct login *login = &client->login;

	/* No call fails yet, so nobody else would tell. */
	if (login->done && !login->rest_ms)
		log_line(LOG_WARNING, "the etcd token cannot be renewed error=\"%s\"", why);
	snprintf(login->refusal, sizeof(login->refusal), "%s", why);
	login->rest_ms = login->rest_ms ? MIN(2 * login->rest_ms, LONGEST_REST_MS) : FIRST_REST_MS;
	login->rest_until_ms = uv_now(client->loop) + login->rest_ms;
	login->due_ms = 0;
	rpc_client_fail_waiting(client, WAITING_FOR_TOKEN, NULL, login->refusal);
}

/* It goes into a header, and gRPC takes only these bytes there. */
static const char *attempt_refusal(const struct rpc *rpc, const void *message)
{
	const char *token = ((const Pb__LoginReply *)message)->token;
	size_t size = 0;

	(void)rpc;
	while (token[size] > ' ' && token[size] <= '~')
		size++;
	return size && size <= MAX_TOKEN_BYTES && !token[size] ? NULL : "the token is not etcd's";
}

static void attempt_replied(struct rpc *rpc, const void *message, struct arena *arena)
{
	(void)arena;
	login_succeed(rpc, ((const Pb__LoginReply *)message)->token);
}

static void attempt_failed(struct rpc *rpc, int status, const char *why)
{
	struct rpc_client *client = rpc->client;
	char text[FAILURE_TEXT_BYTES];

	if (failure_classify(why).access == ACCESS_OPEN) {
		login_succeed(rpc, NULL);
		return;
	}
	if (client->login.latest != rpc)
		return;
	client->login.latest = NULL;
	if (status != -EINVAL) {
		client->login.due_ms = uv_now(client->loop) + LONGEST_REST_MS;
		rpc_client_fail_waiting(client, WAITING_FOR_TOKEN, NULL, why);
		return;
	}
	snprintf(text, sizeof(text), "%s (user %s, password in %s%s)", why, client->access.user,
		 client->access.password_file,
		 ((struct attempt *)rpc)->padded ? ", where blanks count" : "");
	login_rest(client, text);
}

static void attempt_start(struct rpc_client *client, const char *password)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.Auth/Authenticate",
		.reply_type = &pb__login_reply__descriptor,
		.in_background = true,
		/* etcd 3.4 refuses even a login that comes with a lapsed token. */
		.token = TOKEN_NEVER,
		.least_deadline_ms = LOGIN_DEADLINE_MS,
		.refusal = attempt_refusal,
		.replied = attempt_replied,
		.failed = attempt_failed,
	};
	struct attempt *attempt = rpc_new(client, &method, sizeof(*attempt));
	Pb__Login request = PB__LOGIN__INIT;

	attempt->padded = strchr(" \t", password[0]) || strchr(" \t", strchr(password, '\0')[-1]);
	attempt->rpc.channel->asked_for_token = true;
	client->login.latest = &attempt->rpc;
	request.user = (char *)client->access.user;
	request.password = (char *)password;
	rpc_exchange(&attempt->rpc, &request.base);
}

static void *password_read(const struct etcd_access *access)
{
	struct arena *arena = arena_new();
	struct password *password = arena_alloc(arena, sizeof(*password));

	password->arena = arena;
	password->problem =
		access_file_read_password(arena, access->password_file, &password->text);
	return password;
}

static void password_take(struct rpc_client *client, void *result)
{
	struct password *password = result;

	client->login.reading = false;
	if (password->problem)
		login_rest(client, arena_printf(password->arena, FAILURE_NO_LOGIN ": %s",
						password->problem));
	else if (!client->closing)
		attempt_start(client, password->text);
	arena_free(password->arena);
}

void login_poll(struct rpc_client *client)
{
	struct login *login = &client->login;
	const struct channel *channel = client->endpoints.channel;
	uint64_t now_ms = uv_now(client->loop);

	if (login->reading || (login->latest && login->latest->channel == channel))
		return;
	if (now_ms < login->rest_until_ms) {
		rpc_client_fail_waiting(client, WAITING_FOR_TOKEN, NULL, login->refusal);
		return;
	}
	/*
	 * Each new channel brings a new token. An etcd that was restored from a snapshot does not
	 * refuse a simple token from before: it waits for its log to grow as long as it was then.
	 */
	if (login->done && channel && channel->asked_for_token && now_ms < login->due_ms)
		return;
	login->reading = true;
	login->latest = NULL;
	rpc_client_read_files(client, password_read, password_take);
}
