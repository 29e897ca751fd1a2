/* SPDX-License-Identifier: Apache-2.0 */
/* One job's dealings with one disk. A function that returns false has failed the job. */
#ifndef ETLM_FENCE_DISK_VISIT_H
#define ETLM_FENCE_DISK_VISIT_H

#include "cluster/fence_job.h"
#include "fence/disks.h"

struct visit {
	const struct site *site;
	const struct disk_io *io;
	struct fence_job *job;
	uint64_t key;
	const struct disk *disk;
	size_t first_path; /* moves past those that fail */
	const char *path;  /* the one that gave the report */
	struct disk_report report;
	bool drained; /* the disk has said so, in the last eviction */
};

struct visit visit_for(const struct site *site, struct fence_job *job);
bool visit_find_disks(struct visit *visit, struct disks *disks);
/* Reads the report by one path. Returns as disk_io does, and leaves the job alone. */
int visit_look_through(struct visit *visit, size_t path);
/* Reads it by any path. */
bool visit_look(struct visit *visit);

/* These go by the last report. */
bool visit_check_nothing_foreign(struct visit *visit);
bool visit_check_not_fenced(struct visit *visit);
bool visit_ensure_reserved(struct visit *visit);
bool visit_evict(struct visit *visit, uint64_t victim);

/* @status is that of site_note(). */
bool visit_check_noted(struct visit *visit, int status);

#endif
