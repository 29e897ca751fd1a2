/* SPDX-License-Identifier: Apache-2.0 */
/* Answers an "etlm why" for one domain: asks etcd and all nodes in time, and explains. */
#ifndef ETLM_CLI_INSPECT_INQUEST_H
#define ETLM_CLI_INSPECT_INQUEST_H

#include "cli/inspect/pathfinder.h"
#include "lock/state.h"

/* Each stage ends by this share of the patience. */
enum { LOOKUP_PERCENT = 30, SURVEY_PERCENT = 70, SEARCH_PERCENT = 80, ANSWERS_PERCENT = 92 };

struct mandate {
	struct arena *arena;
	uint64_t began_ms;
	unsigned patience_ms;
	int64_t long_ms;
	const char *volume; /* the only one, or NULL */

	enum { ABOUT_ALL, ABOUT_LOCK, ABOUT_INODE, ABOUT_PATH } about;
	struct etlm_name name;	   /* the lock, or the inode's number */
	struct pathfinder *finder; /* that has been started for the path */
};

uint64_t mandate_time_ms(const struct mandate *mandate, unsigned percent);

/*
 * Returns "problems" and what chain_explain() does; or only a "failure" if the subject does not
 * exist. It starts an errand.
 */
json_t *inquest_hold(const struct mandate *mandate, const struct domain *domain);

#endif
