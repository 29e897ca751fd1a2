/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The termination hook of an instance's Auto Scaling group. Each call takes fresh credentials, and
 * returns 0 or a negative errno, with the reason in the attempt.
 */
#ifndef ETLM_AWS_AUTO_SCALING_H
#define ETLM_AWS_AUTO_SCALING_H

#include "aws/attempt.h"

struct hook {
	const char *instance;
	const char *region, *endpoint, *metadata_url; /* as for ec2_client_init() */
	const char *wanted; /* its name; NULL for the one that has "etlm" in its name */

	/* Empty until it is found. */
	char group[1024], name[256];
	unsigned heartbeat_timeout_s;
};

/* -ESRCH: the instance is in no group, or past its hooks. -ENOENT: the group has no such hook. */
int hook_find(struct hook *hook, struct attempt *attempt);

/* These find the hook first, if need be. */
int hook_send_heartbeat(struct hook *hook, struct attempt *attempt);
/* Lets the termination go on. -ESRCH: it has done so already. */
int hook_complete(struct hook *hook, struct attempt *attempt);

#endif
