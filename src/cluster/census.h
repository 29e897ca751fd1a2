/* SPDX-License-Identifier: Apache-2.0 */
/* The cluster's nodes at one revision: who is present, who is doomed, and who fences whom. */
#ifndef ETLM_CLUSTER_CENSUS_H
#define ETLM_CLUSTER_CENSUS_H

#include "cluster/identity.h"

struct member {
	struct identity identity;
	char version[32];
	int64_t revision;
};

enum doom_cause {
	DOOM_ABSENCE,	 /* its lease ended */
	DOOM_WITHDRAWAL, /* its GFS2 withdrew */
	DOOM_ORDER,	 /* "etlm fence" */
	DOOM_CAUSES,
};

/* How a boot can be known to have stopped, besides the ways to fence. */
#define STOPPED_BY_REBOOT "reboot"
#define STOPPED_BY_OPERATOR "operator"
#define STOPPED_BY_REMOVAL "removal" /* it may run, but has no slot */

/* A boot that is being fenced, or has been. It never commits again. */
struct doom {
	struct identity victim;
	bool stopped; /* its kernel is known to be gone; else at most a disk shuts it out */
	char stopped_by[METHOD_NAME_BYTES];
	bool shut_out; /* by the disk of the cluster's only volume */
	enum doom_cause cause;
	int64_t revision;
};

/* What @doom becomes once its boot is known to have stopped. */
struct doom doom_stopped(const struct doom *doom, const char *by);

/* One node at a time fences a victim. */
struct fence_lock {
	struct node_name victim, fencer;
	int64_t revision;
};

/* Starts zeroed. */
struct census {
	int64_t revision;
	bool damaged; /* nobody is fenced on the strength of it */
	struct member *members;
	struct doom *dooms;
	struct fence_lock *locks;
	size_t member_count, doom_count, lock_count;
};

void census_fini(struct census *census);

/* These return NULL for none. */
const struct member *census_member(const struct census *census, const struct node_name *node);
const struct doom *census_doom(const struct census *census, const struct identity *boot);
const struct fence_lock *census_lock(const struct census *census, const struct node_name *victim);

/* Whether this very boot is a member, and not doomed. */
bool census_has(const struct census *census, const struct identity *boot);
/* Whether that is on record, or a later boot of its machine is a member. */
bool census_knows_stopped(const struct census *census, const struct identity *boot);
/* Whether it can write the cluster's only volume no more: it has stopped, or is shut out. */
bool census_knows_cut_off(const struct census *census, const struct identity *boot);
/* Whether some fenced boot may still be running. */
bool census_shuts_out(const struct census *census);

#endif
