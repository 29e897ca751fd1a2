/* SPDX-License-Identifier: Apache-2.0 */
/* What a node asks of the ways to fence. A job may take minutes, and several run at once. */
#ifndef ETLM_CLUSTER_FENCE_JOB_H
#define ETLM_CLUSTER_FENCE_JOB_H

#include "cluster/identity.h"

enum fence_job_kind {
	/*
	 * Before this node joins the volume or fences on it: check the ways, register on the disk,
	 * arm the watchdog. Fills .handle, or fails if no way works. It is repeated, with .resumed,
	 * by each daemon that takes over the mount.
	 */
	FENCE_ENROL,
	/*
	 * One try of one way against .victim, who has .handle. Sets .proof or fails. A failure may
	 * advance .tries past those that cannot work; if .has_more, the next job has .tries + 1. If
	 * .proof is MACHINE already, it only clears the victim's key off the disk, and cannot fail.
	 */
	FENCE_CUT_OFF,
	/* After the volume is left, or was never joined. It may follow a failed ENROL, or none. */
	FENCE_RETIRE,
	/* For no volume: take the key off each disk on which a RETIRE has left it unused. */
	FENCE_RELEASE,
	/* This node has been fenced: make GFS2 withdraw from the volume, if it is mounted. */
	FENCE_WITHDRAW,
	/*
	 * Checks, and changes nothing, that way number .tries would work against .victim. It says
	 * what it found in .detail, whether or not it fails. If .has_more, there is another way.
	 */
	FENCE_DRILL,
};

enum fence_proof {
	PROOF_NONE,
	PROOF_DISK,    /* the victim cannot write this volume */
	PROOF_MACHINE, /* the victim's kernel has stopped */
	PROOF_TIMER,   /* it has had the time to fence itself, but a write may yet arrive */
};

struct fence_job {
	enum fence_job_kind kind;
	uint32_t space;
	char volume[ETLM_SPACE_NAME_BYTES];
	char cluster_uuid[UUID_TEXT_BYTES];
	bool resumed;
	/* RETIRE: a node that the reservation shuts out may be running, so stay registered. */
	bool keep_reservation;
	/* RETIRE: this node has lost its standing, and peers may count on its watchdog. */
	bool doomed;
	unsigned tries;		/* CUT_OFF: of this round, that have failed */
	uint64_t doomed_for_ms; /* CUT_OFF: the victim has been, at least */
	bool had_lease;		/* CUT_OFF: it may have, when it was doomed */
	struct identity victim;
	struct fence_handle handle;

	enum fence_proof proof;
	char method[METHOD_NAME_BYTES]; /* CUT_OFF, DRILL: that was tried */
	uint64_t ended_at_s;		/* Unix time, for the history only */
	bool has_more;			/* CUT_OFF failed, and this round has further tries */
	int error;			/* a positive errno, or 0 */
	char detail[200];		/* what failed, and what to do about it */
};

#endif
