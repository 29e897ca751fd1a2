// SPDX-License-Identifier: Apache-2.0
/* etlm init: founds the cluster, once. */
#include <stdio.h>
#include <stdlib.h>
#include <uuid/uuid.h>

#include "cli/client.h"
#include "cli/command.h"
#include "cli/format.h"
#include "cli/text.h"

struct founding {
	struct arena *arena;
	const char *cluster;
	char uuid[UUID_TEXT_BYTES];
	struct format found;
};

static void founding_take_result(void *arg, const struct etcd_result *result)
{
	struct founding *founding = arg;

	if (result->succeeded)
		memcpy(founding->found.uuid, founding->uuid, UUID_TEXT_BYTES);
	else
		founding->found = format_judge(founding->arena, founding->cluster, result->results);
}

/* Repeating settles an unknown outcome: only one copy can write, and the others read it back. */
static int founding_commit(struct founding *founding, struct client *client)
{
	struct arena *arena = founding->arena;
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_if_empty(txn, etcd_prefix(arena, schema_cluster_prefix(arena, founding->cluster)));
	etcd_put(&txn->then, schema_format_key(arena, founding->cluster),
		 schema_format_value(arena, founding->uuid));
	format_request(&txn->otherwise, founding->cluster);
	return client_insist(client, txn, founding_take_result, founding);
}

static int founding_report(const struct founding *founding)
{
	const struct format *found = &founding->found;

	if (found->problem) {
		fprintf(stderr, "error: %s\n", found->problem);
		return EXIT_FAILURE;
	}
	if (strcmp(found->uuid, founding->uuid) == 0)
		printf("founded cluster \"%s\" with UUID %s\n", founding->cluster, found->uuid);
	else
		printf("cluster \"%s\" exists already, with UUID %s; nothing changed\n",
		       founding->cluster, found->uuid);
	return EXIT_SUCCESS;
}

static int init_run(struct invocation *invocation)
{
	const struct config *config = invocation_config(invocation);
	struct founding founding = { .arena = arena_new(), .cluster = config->cluster };
	int exit_code = EXIT_FAILURE;
	struct client client;
	uuid_t uuid;

	uuid_generate_random(uuid);
	uuid_unparse_lower(uuid, founding.uuid);
	if (client_init(&client, config, config->timeout_ms) || founding_commit(&founding, &client))
		fprintf(stderr, "error: %s: %s\n",
			client.in_doubt
				? "the cluster may or may not exist now; run \"etlm init\" again"
				: "etcd is unreachable",
			text_escape(founding.arena, client.error, strlen(client.error)));
	else
		exit_code = founding_report(&founding);
	client_fini(&client);
	arena_free(founding.arena);
	return exit_code;
}

const struct command init_command = {
	.name = "init",
	.summary = "found the cluster in the configured etcd",
	.details = "Founds the cluster in etcd. Running it again changes nothing.\n"
		   "\nExamples:\n  etlm init\n"
		   "\nExit codes:\n  0  the cluster exists\n  1  refused, or etcd did not answer\n",
	.run = init_run,
};
