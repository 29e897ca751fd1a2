/* SPDX-License-Identifier: Apache-2.0 */
/* Machines a and b, each with a fencer, a sysfs and a run folder in a temporary folder. */
#ifndef ETLM_TEST_FENCE_RIG_H
#define ETLM_TEST_FENCE_RIG_H

#include <check.h>

#include "fence/files.h"
#include "fence/host.h"

struct machine {
	char letter;
	char root[64]; /* stands for /sys, and holds run/ */
	char mountinfo[80];
	struct fence_host host;
	struct identity self;
	struct config config;
	struct fencer *fencer;
	struct fence_handle handle; /* from its latest enrolment */
	unsigned boots;
};

extern struct machine *const a, *const b;

/* A case whose tests start with both machines off and volume "v" mounted on disk 0. */
TCase *rig_case(const char *name);

/* Starts a new boot, whose configuration ends with @settings. */
void boot(struct machine *machine, const char *settings);
void stop_daemon(struct machine *machine);
void start_daemon(struct machine *machine);

/* Makes the folders that lead to the file. */
void put_file(const char *path, const char *text);
/* Devices are named as under /sys/block, with '?' for the machine's letter. */
void stack(struct machine *machine, const char *upper, const char *lower);
void mount_on(struct machine *machine, const char *volume, const char *device);
void unmount(struct machine *machine, const char *volume);

/* The job's volume is "v" unless it names one. */
void start_job(struct machine *machine, struct fence_job job);
struct fence_job run_job(struct machine *machine, struct fence_job job);
struct fence_job enrol(struct machine *machine);
struct fence_job resume(struct machine *machine);
struct fence_job retire(struct machine *machine);
struct fence_job try_cut_off(struct machine *machine, const struct machine *victim, unsigned tries);
/* A whole round. Returns its last try. */
struct fence_job cut_off(struct machine *machine, const struct machine *victim);

void expect_success(struct fence_job job);
void expect_failure(struct fence_job job, const char *detail_part);
void expect_proof(struct fence_job job, enum fence_proof proof);

/* Check's timeout bounds the wait. */
#define AWAIT(condition)                                                                           \
	while (!(condition))                                                                       \
	uv_sleep(5)

TCase *agent_cases(void);
TCase *drill_cases(void);
TCase *host_cases(void);
TCase *process_cases(void);
TCase *report_cases(void);
TCase *reservation_cases(void);
TCase *watchdog_cases(void);

#endif
