/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/*
 * Splits one request's time into stages, as it passes the probes. It has no clock or map of its
 * own, so the unit tests run it too.
 */
#ifndef ETLM_BPF_STAGE_CLOCK_H
#define ETLM_BPF_STAGE_CLOCK_H

#include "latency.h"

enum milestone {
	MILESTONE_RECEIVED, /* the reactor has read the request */
	MILESTONE_PLANNED,  /* a worker has put it in a batch */
	MILESTONE_RESUMED,  /* the worker has that batch's result */
	MILESTONE_BLOCKED,  /* its wait is in etcd, and it is up to the peers */
	MILESTONE_ANSWERED, /* the worker has decided */
	MILESTONE_ARRIVED,  /* the module has read the answer */
};

/* A batch's way to etcd and back. */
struct trip {
	__u64 submitted_ns;
	__u64 returned_ns; /* 0 until it has */
};

/* Zeroed but for .since_ns, it stands for a request that has just been made. */
struct stage_clock {
	__u64 since_ns;
	__u64 stage_ns[STAGES];
	__u32 stage; /* never STAGE_ETCD, which is cut out of the queue's time afterwards */
	__u32 commits;
};

static inline bool milestone_ends(enum milestone milestone, __u32 stage)
{
	if (milestone == MILESTONE_RECEIVED)
		return stage == STAGE_TO_DAEMON;
	if (milestone == MILESTONE_ARRIVED)
		return stage == STAGE_TO_KERNEL;
	return stage == STAGE_QUEUE || stage == STAGE_HOLDER;
}

static inline __u32 milestone_begins(enum milestone milestone)
{
	switch (milestone) {
	case MILESTONE_BLOCKED:
		return STAGE_HOLDER;
	case MILESTONE_ANSWERED:
		return STAGE_TO_KERNEL;
	case MILESTONE_ARRIVED:
		return STAGES;
	default:
		return STAGE_QUEUE;
	}
}

/*
 * @trip is the latest of the batch that the request was last planned in, or NULL.
 *
 * A milestone out of turn means that probes were missed, or that a new daemon has started over.
 * The time before it then goes to no stage, rather than to a wrong one.
 */
static inline void stage_clock_pass(struct stage_clock *clock, enum milestone milestone,
				    __u64 now_ns, const struct trip *trip)
{
	__u64 spent_ns = now_ns - clock->since_ns;
	__u32 stage = clock->stage;

	if (stage < STAGES && milestone_ends(milestone, stage)) {
		/* An older trip is that of an earlier batch at the same address. */
		if (trip && trip->submitted_ns >= clock->since_ns && trip->submitted_ns <= now_ns) {
			__u64 end_ns = trip->returned_ns;

			if (end_ns < trip->submitted_ns || end_ns > now_ns)
				end_ns = now_ns;
			clock->stage_ns[STAGE_ETCD] += end_ns - trip->submitted_ns;
			spent_ns -= end_ns - trip->submitted_ns;
			clock->commits++;
		}
		clock->stage_ns[stage] += spent_ns;
	}
	clock->since_ns = now_ns;
	clock->stage = milestone_begins(milestone);
}

#endif
