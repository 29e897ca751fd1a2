/* SPDX-License-Identifier: Apache-2.0 */
/* What the processes of a storm and its faults share. */
#ifndef ETLM_TEST_FS_SIM_STORM_H
#define ETLM_TEST_FS_SIM_STORM_H

#include "fs_sim/annals.h"
#include "fs_sim/sys.h"

#define STORM_FILES 3 /* the last is a log */
#define STORM_LOG (STORM_FILES - 1)
#define STORM_TITLES 64
#define STORM_EDITION "edition" /* a file that is only ever replaced */
#define EDITION_BYTES 5000
#define NODE_WORKERS 2

struct storm_file {
	const char *path;
	uint64_t first, count; /* the cells that are used */
	struct annals annals;
};

struct storm {
	struct rig *rig;
	struct storm_file files[STORM_FILES];
	bool titles_won[STORM_TITLES]; /* names that only one process may succeed in making */
	unsigned next_title;
	uint64_t clock;
	unsigned names_percent; /* of what the workers do */
	unsigned edition_odds;	/* among the uses of names */
	unsigned working;
	bool faults;
	bool fills_disk;
	bool early_revocations; /* etcd may end a session before its time, so reads may be stale */
	bool healed;
};

struct worker {
	struct storm *storm;
	struct rig_node *node;
	unsigned index; /* on its node */
	unsigned actions;
	unsigned boot; /* of its open files */
	bool open[STORM_FILES];
};

/* A process, given its worker. */
void worker_run(void *arg);
/* Outside of one, on a healed volume: it can write every file, and reads what it should. */
void worker_check_files(struct worker *worker);

/* Settles the fate of what @node wrote, through @fd or with -1 any, before the time @started. */
void storm_judge(struct storm *storm, const struct rig_node *node, int fd, uint64_t started,
		 bool durable);

#endif
