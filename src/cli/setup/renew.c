// SPDX-License-Identifier: Apache-2.0
/* etlm renew: gives this node new certificates, and the addresses that etcd's voters have now. */
#include "cli/setup/colocation.h"

/* The certificates come first, since etcd does not answer one that has expired. */
static json_t *renew_work(struct setup *setup)
{
	struct colocation colocation;

	if (!colocation_open(&colocation, setup) ||
	    !membership_require(setup, &colocation.membership) || !colocation_begin(&colocation) ||
	    !colocation_issue(&colocation))
		return NULL;
	setup_say(setup, "the certificates are renewed");
	if (!ensemble_await_survey(&colocation.ensemble) || !colocation_configure(&colocation))
		return NULL;
	return colocation_describe(&colocation);
}

static int renew_run(struct invocation *invocation)
{
	return setup_run(invocation, renew_work, colocation_print);
}

const struct command renew_command = {
	.name = "renew",
	.summary = "renew this node's certificates and its list of etcd's voters",
	.options = OPTIONS(SETUP_TIMEOUT_OPTION),
	.details = "Gives this node of a colocated cluster certificates for ten more years, and\n"
		   "writes etcd's present voters into the configuration. Nothing is restarted.\n"
		   "\nExamples:\n  etlm renew\n"
		   "\nExit codes:\n  0  both are renewed\n  1  refused, or etcd did not answer\n",
	.run = renew_run,
};
