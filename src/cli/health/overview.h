/* SPDX-License-Identifier: Apache-2.0 */
/* Asks the daemon, etcd's keys and etcd's members side by side, and judges what comes in time. */
#ifndef ETLM_CLI_OVERVIEW_H
#define ETLM_CLI_OVERVIEW_H

#include "cli/domain.h"
#include "cli/errand.h"
#include "cli/health/survey.h"
#include "tool/inquiry.h"

#define OVERVIEW_TIMEOUT_OPTION                                                                    \
	{                                                                                          \
		"timeout", "TIME", "how long to wait for answers; default: 1.8s"                   \
	}

/* One domain's part. */
struct view {
	const struct overview *overview;
	const struct domain *domain;
	struct errand keys;
	struct inquiry *daemons; /* of etlmd, or of each mount */
	struct view *next;
};

struct overview {
	const struct config *config; /* of the first domain */
	struct domains domains;
	enum survey_depth depth;
	unsigned timeout_ms; /* what is left of it, once the domains are known */
	uint64_t deadline_ms;
	struct view *views;
	struct errand members;
};

/*
 * The command must have OVERVIEW_TIMEOUT_OPTION. @volume is for domains_find(). Returns why nothing
 * has started, or NULL.
 */
const char *overview_start(struct overview *overview, struct invocation *invocation,
			   const char *volume, enum survey_depth depth);
/* Returns by the deadline, with what "etlm status --json" prints. */
json_t *overview_finish(struct overview *overview);

#endif
