// SPDX-License-Identifier: Apache-2.0
/* The life of a client, which lasts until its calls and its readings of files have ended. */
#include <stdlib.h>
#include <utlist.h>

#include "base/must.h"
#include "etcd/grpc/rpc.h"

void rpc_client_free_if_done(struct rpc_client *client)
{
	if (!client->closing || client->rpcs || client->readings)
		return;
	names_fini(client);
	login_fini(&client->login);
	endpoints_fini(&client->endpoints);
	free(client->discovery.voters);
	client->carrier->close(client->carrier);
	arena_free(client->arena);
}

struct reading {
	uv_work_t work; /* first, so that the two convert */
	struct rpc_client *client;
	void *(*read)(const struct etcd_access *);
	void (*take)(struct rpc_client *, void *result);
	void *result;
};

static void reading_run(uv_work_t *work)
{
	struct reading *reading = (struct reading *)work;

	reading->result = reading->read(&reading->client->access);
}

static void reading_done(uv_work_t *work, int status)
{
	struct reading *reading = (struct reading *)work;
	struct rpc_client *client = reading->client;

	(void)status;
	reading->take(client, reading->result);
	free(reading);
	client->readings--;
	rpc_client_free_if_done(client);
}

void rpc_client_read_files(struct rpc_client *client, void *(*read)(const struct etcd_access *),
			   void (*take)(struct rpc_client *, void *result))
{
	struct reading *reading = must_calloc(1, sizeof(*reading));

	*reading = (struct reading){ .client = client, .read = read, .take = take };
	client->readings++;
	ASSERT(uv_queue_work(client->loop, &reading->work, reading_run, reading_done) == 0);
}

static struct etcd_access access_copy(struct arena *arena, const struct etcd_access *original)
{
	struct etcd_access copy = *original;
	const char **texts[] = { &copy.ca,   &copy.cert,	  &copy.key,
				 &copy.user, &copy.password_file, &copy.prefix };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (*texts[i])
			*texts[i] = arena_printf(arena, "%s", *texts[i]);
	}
	return copy;
}

struct rpc_client *rpc_client_open(uv_loop_t *loop, struct carrier *carrier,
				   const struct etcd_grpc_options *options)
{
	struct arena *arena = arena_new();
	struct rpc_client *client = arena_alloc(arena, sizeof(*client));

	client->loop = loop;
	client->arena = arena;
	if (options->access)
		client->access = access_copy(arena, options->access);
	client->deadline_ms = options->deadline_ms;
	client->carrier = carrier;
	endpoints_init(&client->endpoints, client->carrier, options->endpoints,
		       options->endpoint_count);
	names_init(client);
	return client;
}

void rpc_client_close(struct rpc_client *client)
{
	struct rpc *rpc;

	DL_FOREACH(client->rpcs, rpc)
		rpc_abandon(rpc);
	client->closing = true;
	rpc_client_free_if_done(client);
}
