/* SPDX-License-Identifier: Apache-2.0 */
/* Fills a dossier through etcd: reads the keys, puts a question to the nodes, and hears them. */
#ifndef ETLM_CLI_INSPECT_HEARING_H
#define ETLM_CLI_INSPECT_HEARING_H

#include "cli/health/attendance.h"
#include "cli/inspect/dossier.h"
#include "cli/inspect/volumes.h"

/* The user zeroes it and sets the first group. */
struct hearing {
	const struct config *config;
	struct sprint *sprint;
	struct volumes *volumes;
	struct dossier *dossier;
	json_t *problems; /* an array of strings */

	struct attendance attendance;
	json_t *slots;	     /* that the attendance points into */
	int64_t lease;	     /* of the question, or 0 */
	const char *answers; /* what their keys start with */
	struct etcd_watch *watch;
	bool has_more_waits, has_unreadable;
};

/* The steps, in order. Those that can fail return the sprint's status. */

/* The members, recoveries and waits. Each live peer gets a testimony without evidence. */
int hearing_survey(struct hearing *hearing);
/* Fills @question with the waits, the oldest first, and @subject. Drops waits that do not fit. */
void hearing_add_waits(struct hearing *hearing, struct question *question,
		       const struct question *subject);
int hearing_ask(struct hearing *hearing, const struct question *question, unsigned patience_ms);
/* The holds and claims on what the question is about. */
int hearing_read_owners(struct hearing *hearing, const struct question *question);
/* Returns once all have answered, or at the sprint's deadline. */
void hearing_await(struct hearing *hearing);
/* Drops the waits that have ended meanwhile, if etcd answers in time. */
void hearing_review(struct hearing *hearing);
/* Takes the question and its answers out of etcd; failing that, their lease does. */
void hearing_fini(struct hearing *hearing);

#endif
