// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/founding.h"

#include <stdio.h>
#include <string.h>
#include <uuid/uuid.h>

#include "tool/print.h"

struct founding {
	struct arena *arena;
	const char *cluster, *uuid;
	struct format *found;
};

void founding_choose_uuid(char uuid[UUID_TEXT_BYTES])
{
	uuid_t bytes;

	uuid_generate_random(bytes);
	uuid_unparse_lower(bytes, uuid);
}

static void founding_take_result(void *arg, const struct etcd_result *result)
{
	struct founding *founding = arg;

	if (result->succeeded)
		snprintf(founding->found->uuid, UUID_TEXT_BYTES, "%s", founding->uuid);
	else
		*founding->found =
			format_judge(founding->arena, founding->cluster, result->results->results);
}

/* Repeating settles an unknown outcome: only one copy can write, and the others read it back. */
static int founding_commit(struct client *client, const char *cluster, const char *uuid,
			   struct format *found)
{
	struct arena *arena = client->arena;
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_if_empty(txn, etcd_prefix(arena, schema_cluster_prefix(arena, cluster)));
	etcd_put(&txn->then, schema_format_key(arena, cluster), schema_format_value(arena, uuid));
	etcd_nest(&txn->otherwise, format_ask(arena, cluster));
	return client_insist(client, txn, founding_take_result,
			     &(struct founding){ arena, cluster, uuid, found });
}

const char *founding_ensure(struct arena *arena, const struct config *config, const char *proposed,
			    char uuid[UUID_TEXT_BYTES])
{
	const char *problem = NULL;
	struct format found = { 0 };
	struct client client;

	if (client_init(&client, config, config->timeout_ms) ||
	    (proposed ? founding_commit(&client, config->cluster, proposed, &found)
		      : format_read(&found, &client, config->cluster)))
		problem = arena_printf(
			arena, "%s%s",
			client.in_doubt ? "the cluster may or may not exist now; run this again: "
					: "",
			client_explain(&client));
	else if (found.problem)
		problem = arena_printf(arena, "%s", found.problem);
	memcpy(uuid, found.uuid, UUID_TEXT_BYTES);
	client_fini(&client);
	return problem;
}

void founding_print_next_step(const char *cluster)
{
	print_line("make a volume, on one node only, with a journal for each node:");
	print_line("  mkfs.gfs2 -p lock_dlm -t %s:VOLUME -j NODES /dev/DISK", cluster);
}
