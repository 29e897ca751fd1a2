/* SPDX-License-Identifier: Apache-2.0 */
/* Matches the owners of slots with the census: who is here, and what each recovery waits for. */
#ifndef ETLM_CLI_ATTENDANCE_H
#define ETLM_CLI_ATTENDANCE_H

#include <jansson.h>

#include "cluster/census.h"
#include "cluster/roster.h"

struct tenancy {
	const char *volume;
	unsigned slot;
	struct identity owner;
	bool behind_barrier;
	json_t *shown; /* belongs to the list that attendance_add_roster() returned */
};

/* Starts zeroed. The caller fills the census. */
struct attendance {
	struct census census;
	struct tenancy *tenancies;
	size_t tenancy_count;
};

void attendance_fini(struct attendance *attendance);

/* Returns a description of the taken slots. @volume must outlive @attendance. */
json_t *attendance_add_roster(struct attendance *attendance, const char *volume,
			      const struct roster *roster);
/* Completes those descriptions, and adds "members", "recoveries" and "shut_out" to @summary. */
void attendance_describe(const struct attendance *attendance, json_t *summary);

#endif
