// SPDX-License-Identifier: Apache-2.0
#include "cli/real_etcd.h"

#include <inttypes.h>

#include "cli/workspace.h"
#include "tool/client.h"

static struct etcd_cluster *cluster;

struct etcd_cluster *real_etcd_start(size_t member_count)
{
	const char *endpoints = "";

	cluster = etcd_cluster_new(member_count);
	for (size_t i = 0; i < member_count; i++)
		endpoints = arena_printf(workspace.arena, "%s %s", endpoints,
					 etcd_cluster_endpoints(cluster)[i]);
	workspace_configure(endpoints, REAL_ETCD_TIMEOUT_MS);
	return cluster;
}

void real_etcd_stop(void)
{
	if (cluster)
		etcd_cluster_free(cluster);
	cluster = NULL;
}

/* Through etcdctl, since etlm's own transport cannot write a NUL. */
void real_etcd_put(const char *const *pairs)
{
	struct arena *arena = arena_new();
	const char *script = "\n";

	for (; *pairs; pairs += 2)
		script = arena_printf(arena, "%sput \"%s\" \"%s\"\n", script, pairs[0], pairs[1]);
	script = arena_printf(arena, "%s\n\n", script);
	etcd_cluster_ctl(cluster, WORDS("txn"), script, strlen(script));
	arena_free(arena);
}

void real_etcd_put_many(const char *prefix, size_t count, const char *suffix, const char *value)
{
	for (size_t next = 0; next < count;) {
		const char *pairs[2 * ETCD_MAX_OPS + 1] = { 0 };

		for (size_t i = 0; i < ETCD_MAX_OPS && next < count; i++) {
			pairs[2 * i] =
				arena_printf(workspace.arena, "%s%016zx%s", prefix, next++, suffix);
			pairs[2 * i + 1] = value;
		}
		real_etcd_put(pairs);
	}
}

static void dump_key(void *arg, const struct etcd_kv *kv)
{
	const char **dump = arg;

	*dump = arena_printf(workspace.arena, "%s%s: %s @%" PRId64 "\n", *dump, kv->key, kv->value,
			     kv->revision);
}

const char *real_etcd_dump(void)
{
	const struct config config = {
		.endpoints = (char **)etcd_cluster_endpoints(cluster),
		.endpoint_count = 1,
		.timeout_ms = REAL_ETCD_TIMEOUT_MS,
	};
	const char *dump = "";
	struct client client;

	ck_assert_int_eq(client_init(&client, &config, REAL_ETCD_TIMEOUT_MS), 0);
	ck_assert_int_eq(client_walk(&client, "/", dump_key, &dump), 0);
	client_fini(&client);
	return dump;
}
