/* SPDX-License-Identifier: Apache-2.0 */
/*
 * An etlmfs volume in one thread: the real sessions and engines of several nodes, with simulated
 * kernels, around a simulated disk and an etcd in memory. The dice decide what moves next.
 */
#ifndef ETLM_TEST_FS_SIM_RIG_H
#define ETLM_TEST_FS_SIM_RIG_H

#include "fs_sim/disk.h"
#include "fs_sim/vfs.h"
#include "model/memory_etcd.h"

#define RIG_VOLUME "sim"
#define RIG_NODES 4
/* Longer than anything takes in a volume without faults. */
#define RIG_PATIENCE_MS 120000

/* The ways in and out of a node. Each can be slow, or held up. */
enum lane {
	LANE_CALLS = MEMORY_CALL,
	LANE_REPLIES = MEMORY_REPLY,
	LANE_NEWS = MEMORY_NEWS,
	LANE_DISK,
	LANE_DROPS,
	LANE_THREAD, /* holding this one up is a pause */
	LANES,
};

struct rig_job {
	struct fs_job *job;
	bool performed;
	uint64_t writes_ended;
	struct arena *remains; /* holds the job, if its process has been killed */
};

struct rig_node {
	struct fs_host host; /* first, so that the two convert */
	struct rig *rig;
	char name;
	unsigned boots;
	struct node_options options;
	struct rig_job *jobs;
	size_t job_count;
	uint64_t held_until_ms[LANES];
	unsigned slowness[LANES];
	bool cut_off;  /* from etcd */
	bool shut_out; /* by the disk */

	/* While its process runs. */
	struct etcd_transport *transport;
	struct node_driver driver;
	struct session session;
	struct vfs vfs; /* with the engine, once it is mounted */
	uint64_t wake_ms;
};

struct rig_plan {
	unsigned nodes;
	uint64_t blocks;
	uint64_t quota_bytes; /* 0 for etcd's default */
	unsigned lease_s;     /* 0 for the default */
};

struct rig {
	struct arena *arena;
	const char *prefix;
	struct fs_super super;
	struct memory_etcd *etcd;
	struct etcd_transport *meddler;
	struct disk disk;
	struct audit *audit; /* NULL once a test has damaged the keys */
	struct rig_node nodes[RIG_NODES];
	unsigned node_count;
	struct rig_boot *boots; /* that may yet have to be fenced */
	size_t boot_count;

	uint64_t now_ms, wall_ns;
	struct fibers *processes;
	bool in_process, processes_due;
	uint64_t processes_wake_ms;

	unsigned loss_odds; /* one call, reply or watch event in this many is lost; 0 for none */
	unsigned disk_error_odds; /* likewise */
	bool fails_next_flush;
	uint64_t fence_ms;    /* from a doom to its proof */
	char last_error[640]; /* in the log */
};

/* Every node has mounted a new volume. */
struct rig *rig_new(const struct rig_plan *plan);
void rig_free(struct rig *rig);

/* Lets one thing happen, and checks the invariants. False if nothing can until time passes. */
bool rig_step(struct rig *rig);
void rig_settle(struct rig *rig);
/* One step, or else lets time pass: until something is due, and not past @limit_ms. */
void rig_advance(struct rig *rig, uint64_t limit_ms);
void rig_run(struct rig *rig, uint64_t duration_ms);
/* Differs at each call. */
struct timespec rig_wall_clock(struct rig *rig);

/* A process is a fiber that outlives any node. */
void rig_spawn(struct rig *rig, void (*run)(void *arg), void *arg);
/* These wait in a process, and outside of one run the volume meanwhile. */
void rig_sleep(struct rig *rig, uint64_t ms);
int rig_await(struct rig_node *node, struct call *call);
/* Starts the call and awaits it. -ENOTCONN if the node is not mounted, or dies meanwhile. */
int rig_call(struct rig_node *node, struct call *call);
void rig_start(struct rig_node *node, struct call *call);

size_t rig_count_keys(const struct rig *rig, const char *table);

/* rig_node.c */

static inline bool node_is_mounted(const struct rig_node *node)
{
	return node->vfs.fs;
}

/* A new boot, which mounts as soon as it has registered. */
void node_start(struct rig_node *node);
/* Its writes may still land, until it is fenced or starts again. Not from a process. */
void node_kill(struct rig_node *node);
/* Closes its files first. It must fail if, and only if, the node has lost writes. */
void node_unmount(struct rig_node *node);
void node_cut_off(struct rig_node *node, bool cut_off);
void node_hold_up(struct rig_node *node, enum lane lane, uint64_t ms);
void node_run_thread(struct rig_node *node);
bool node_can_move_job(struct rig_node *node, size_t index, enum lane *lane);
void node_move_job(struct rig_node *node, size_t index);
/* What a killed process had under way lands now, or never. */
void node_end_late_writes(struct rig_node *node);

/* rig_fence.c: what the survivors' recovery does, to boots whose membership has lapsed. */
void rig_note_boot(struct rig_node *node);
/* The boot has unmounted. */
void rig_excuse_boot(struct rig_node *node);
void rig_fence_absent(struct rig *rig);

#endif
