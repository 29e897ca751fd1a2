// SPDX-License-Identifier: Apache-2.0
/* etlm invite: writes an invitation with the voters that etcd has now. */
#include "cli/fields.h"
#include "cli/setup/ensemble.h"
#include "cli/setup/invitation.h"
#include "tool/print.h"
#include "tool/text.h"

static json_t *invite_work(struct setup *setup)
{
	const char *path = invocation_option(setup->invocation, "output");
	struct membership membership;
	struct ensemble ensemble = { .setup = setup, .membership = &membership };

	if (!membership_require(setup, &membership) || !ensemble_await_survey(&ensemble) ||
	    !ensemble_check_cluster(&ensemble))
		return NULL;
	if (path && strcmp(path, "-") == 0) {
		setup->invocation->as_json = true;
		return json_incref(invitation_compose(setup, &membership));
	}
	path = path ? setup_absolute(setup, path) : setup_path(setup, INVITATION_FILE);
	if (!invitation_write(setup, path, &membership))
		return NULL;
	return json_pack("{ss sO so}", "cluster", membership.cluster, "endpoints",
			 membership.endpoints, "invitation", text_to_json(path, strlen(path)));
}

static void invite_print(const json_t *result)
{
	print_line("wrote an invitation to cluster \"%s\" to %s; keep it secret",
		   field_text(result, "cluster"), field_text(result, "invitation"));
}

static int invite_run(struct invocation *invocation)
{
	return setup_run(invocation, invite_work, invite_print);
}

const struct command invite_command = {
	.name = "invite",
	.summary = "write an invitation for \"etlm join\"",
	.options =
		OPTIONS({ "output", "FILE", "or - for standard output; default: beside etlm.conf" },
			SETUP_TIMEOUT_OPTION),
	.details =
		"Writes an invitation to this node's cluster. It serves any number of nodes, for\n"
		"as long as one of today's voters remains. It holds the key of the cluster's\n"
		"certificate authority: whoever reads it can change every lock.\n"
		"\nExamples:\n  etlm invite --output /root/invitation\n"
		"  etlm invite --output - | ssh n4 etlm join -\n"
		"\nExit codes:\n  0  it is written\n  1  refused, or etcd did not answer\n",
	.run = invite_run,
};
