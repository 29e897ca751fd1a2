// SPDX-License-Identifier: Apache-2.0
/* etlm init: founds the cluster in the configured etcd, once. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/fields.h"
#include "cli/setup/founding.h"
#include "tool/print.h"

static void init_print(const json_t *result)
{
	const char *cluster = field_text(result, "cluster"), *uuid = field_text(result, "uuid");

	if (json_is_true(json_object_get(result, "founded")))
		print_line("founded cluster \"%s\" with UUID %s", cluster, uuid);
	else
		print_line("cluster \"%s\" exists already, with UUID %s; nothing changed", cluster,
			   uuid);
}

static int init_run(struct invocation *invocation)
{
	const struct config *config = invocation_config(invocation);
	char proposed[UUID_TEXT_BYTES], uuid[UUID_TEXT_BYTES];
	const char *problem;

	founding_choose_uuid(proposed);
	problem = founding_ensure(invocation->arena, config, proposed, uuid);
	if (problem)
		return invocation_fail(invocation, "%s", problem);
	invocation_print(invocation,
			 json_pack("{ss ss sb}", "cluster", config->cluster, "uuid", uuid,
				   "founded", strcmp(uuid, proposed) == 0),
			 init_print);
	return EXIT_SUCCESS;
}

const struct command init_command = {
	.name = "init",
	.summary = "found the cluster in the configured etcd",
	.details = "Founds the cluster in etcd. Running it again changes nothing.\n"
		   "\nExamples:\n  etlm init\n"
		   "\nExit codes:\n  0  the cluster exists\n  1  refused, or etcd did not answer\n",
	.run = init_run,
};
