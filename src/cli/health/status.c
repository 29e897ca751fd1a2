// SPDX-License-Identifier: Apache-2.0
/* etlm status. */
#include <stdlib.h>

#include "cli/health/overview.h"
#include "cli/health/report.h"

static int status_run(struct invocation *invocation)
{
	struct overview overview;
	const char *failure =
		overview_start(&overview, invocation, domain_option(invocation), SURVEY_ALL_KEYS);
	json_t *report;
	bool ready;

	if (failure)
		return invocation_fail(invocation, "%s", failure);
	report = overview_finish(&overview);
	ready = json_is_true(json_object_get(report, "ready"));
	invocation_print(invocation, report, report_print);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command status_command = {
	.name = "status",
	.summary = "show this node, the members, the volumes, etcd and any recovery",
	.options = OPTIONS(OVERVIEW_TIMEOUT_OPTION, DOMAIN_OPTION),
	.details = "Shows this node as its daemon sees it, the cluster as etcd has it, and the\n"
		   "health and room of each of etcd's members. For each etlmfs volume that is "
		   "mounted\n"
		   "here, it shows the mounts, members, sessions and space.\n"
		   "\nExamples:\n  etlm status\n  etlm status --volume data\n  etlm status --json "
		   "| jq .problems\n"
		   "\nExit codes:\n  0  ready\n  1  not ready; the output says why\n",
	.run = status_run,
};
