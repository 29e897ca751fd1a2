/* SPDX-License-Identifier: Apache-2.0 */
/* What the checks of etlm doctor are given, and how they say what they find. */
#ifndef ETLM_CLI_DOCTOR_EXAM_H
#define ETLM_CLI_DOCTOR_EXAM_H

#include <jansson.h>

#include "base/arena.h"
#include "config/config.h"

struct exam {
	struct arena *arena;
	const struct config *config;
	const char *root;     /* of the machine's files: "" but in tests */
	const json_t *status; /* what "etlm status --json" prints */
	const json_t *disks;  /* what each probe of disk_probe.h has found */
	const char *check;    /* the name of the one that is running */
	bool only_etlmfs;     /* the machine has no use for etlmd or GFS2 */
	json_t *findings;
};

/* Each adds a finding to the running check. Any bytes in it become printable. */
void exam_pass(struct exam *exam, const char *format, ...) __attribute__((format(printf, 2, 3)));
void exam_warn(struct exam *exam, const char *fix, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void exam_fail(struct exam *exam, const char *fix, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Runs every check. None of them waits for anything. */
void exam_run(struct exam *exam);

/* machine_checks.c */
void check_module(struct exam *exam);
void check_kernel(struct exam *exam);
void check_corosync(struct exam *exam);

/* disk_checks.c */
void check_disks(struct exam *exam);

/* cluster_checks.c */
void check_cluster(struct exam *exam);
void check_etlmfs(struct exam *exam);
void check_fencing(struct exam *exam);
void check_timeouts(struct exam *exam);

/* etcd_checks.c */
void check_etcd(struct exam *exam);
void check_certificates(struct exam *exam);

#endif
