/* SPDX-License-Identifier: Apache-2.0 */
/* What each way to fence provides, and what it is given. All of it runs on a job's thread. */
#ifndef ETLM_FENCE_WAY_H
#define ETLM_FENCE_WAY_H

#include "cluster/fence_job.h"
#include "fence/site.h"
#include "fence/waiting.h"

struct task {
	const struct config *config;
	const struct site *site;
	const struct flag *closing;
	struct watchdog *watchdog; /* NULL unless it is configured */
	struct fence_handle own;   /* how peers would fence this node, as far as it is known */
	struct fence_job job;
};

/* A step makes one try, and returns within a second of closing. It may fail task->job. */
typedef void way_step_fn(struct task *task);

struct way {
	/* Fills in its part of the handle. EOPNOTSUPP says that another try is pointless. */
	way_step_fn *enrol;
	way_step_fn *cut_off;
	/* Changes nothing, and leaves what it has found in .detail even if it passes. */
	way_step_fn *drill;
	way_step_fn *retire;  /* or NULL */
	way_step_fn *release; /* only for reservations */
	bool (*reaches)(const struct fence_handle *victim);
	/* Only for a way that cuts power: whether both handles name one machine. */
	bool (*confuses)(const struct fence_handle *a, const struct fence_handle *b);
};

extern const struct way way_reservation, way_agent, way_ec2, way_watchdog;

/* Does task->job with the configured ways. */
void task_run(struct task *task);

#endif
