/* SPDX-License-Identifier: Apache-2.0 */
/* Lists live waits, each with the nodes that hold or claim what it wants. */
#ifndef ETLM_CLI_BACKLOG_H
#define ETLM_CLI_BACKLOG_H

#include <jansson.h>

#include "lock/state.h"
#include "tool/client.h"

/* Two reads for each fit one transaction. */
#define MAX_LISTED_WAITS 50

struct listed_wait {
	struct lock_wait wait;
	const char *space;
	json_t *blockers; /* belongs to the list that the wait was added to */
};

struct backlog {
	const char *files; /* the prefix of an etlmfs volume; NULL for GFS2 */
	struct listed_wait waits[MAX_LISTED_WAITS];
	size_t count;
};

/* Describes @wait in the array @shown, unless the list is full. @space must outlive the list. */
void backlog_add(struct backlog *list, const char *space, const struct lock_wait *wait,
		 json_t *shown);
/* Completes those descriptions. Returns the client's status. */
int backlog_find_blockers(struct backlog *list, struct client *client);

#endif
