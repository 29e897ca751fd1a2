// SPDX-License-Identifier: Apache-2.0
#include "fs/tools/registry.h"

#include <errno.h>

#include "base/must.h"
#include "etcd/schema.h"
#include "fs/format/keys.h"

int registry_connect(struct client *client, struct config *config, const char *config_path,
		     struct problem *problem)
{
	char error[sizeof(problem->text)];

	if (config_load(config, config_path, error, sizeof(error))) {
		problem_set(problem, EINVAL, "%s", error);
		return -EINVAL;
	}
	if (!client_init(client, config, config->timeout_ms))
		return 0;
	problem_set_unreachable(problem, client->error);
	client_fini(client);
	config_fini(config);
	return -EHOSTUNREACH;
}

enum { CENSUS, SUPER, ANY_KEY };

static void registry_take(void *arg, const struct etcd_result *result)
{
	const struct etcd_result *reads = result->results;
	struct registry *registry = arg;
	const char *prefix = schema_census_prefix(registry->client->arena, registry->volume);

	registry->taken = reads[SUPER].count || reads[ANY_KEY].count;
	if (reads[SUPER].count)
		registry->super_error =
			fs_parse_super(reads[SUPER].kvs, &registry->version, &registry->super);
	for (size_t i = 0; i < reads[CENSUS].count; i++)
		schema_parse_census(prefix, &reads[CENSUS].kvs[i], &registry->census);
}

int registry_read(struct registry *registry, struct client *client, const char *volume,
		  struct problem *problem)
{
	struct arena *arena = client->arena;
	struct etcd_txn *txn = etcd_txn_new(arena);
	const struct etcd_span census = etcd_prefix(arena, schema_census_prefix(arena, volume));

	*registry = (struct registry){ .client = client, .volume = volume, .super_error = -ENOENT };
	etcd_get(&txn->then, census);
	etcd_get(&txn->otherwise, census);
	schema_ask_or_any(txn, volume, fs_key(arena, fs_prefix(arena, volume), FS_SUPER));
	if (client_insist(client, txn, registry_take, registry)) {
		problem_set_unreachable(problem, client->error);
		return -EHOSTUNREACH;
	}
	registry->revision = client->revision;
	return 0;
}

void registry_fini(struct registry *registry)
{
	census_fini(&registry->census);
}

bool registry_has(const struct registry *registry, const struct fs_label *label)
{
	return !registry->super_error && !strcmp(registry->volume, label->volume) &&
	       !strcmp(registry->super.uuid, label->uuid);
}

int registry_match(const struct registry *registry, const struct fs_label *label,
		   struct problem *problem)
{
	struct arena *arena = registry->client->arena;
	const char *volume = label->volume, *mismatch;

	if (registry->super_error == -ENOENT)
		problem_set(problem, ENOENT,
			    "etcd has no volume \"%s\"; is this the right configuration?", volume);
	else if (registry->super_error == -EPROTONOSUPPORT)
		problem_set(problem, EPROTONOSUPPORT,
			    "volume \"%s\" has format version %u and this etlmfs reads up to %d; "
			    "upgrade etlm",
			    volume, registry->version, FS_FORMAT_VERSION);
	else if (registry->super_error)
		problem_set(problem, EUCLEAN, "etcd key %s" FS_SUPER " is unreadable",
			    fs_prefix(arena, volume));
	else if ((mismatch = fs_label_mismatch(arena, label, &registry->super)))
		problem_set(problem, EMEDIUMTYPE, "%s", mismatch);
	else
		return 0;
	return -problem->error;
}

static struct etcd_span registry_nodes(const struct registry *registry, struct arena *arena,
				       const char *kind)
{
	return etcd_prefix(
		arena, schema_node_key(arena, registry->volume, kind, &(struct node_name){ "" }));
}

/* A node raises its sequence number when it registers, and with every commit. */
void registry_if_unmounted(const struct registry *registry, struct etcd_txn *txn)
{
	etcd_if_empty(txn, registry_nodes(registry, txn->arena, "node/member"));
	etcd_if_unchanged_since(txn, registry_nodes(registry, txn->arena, "seq"),
				registry->revision);
}
