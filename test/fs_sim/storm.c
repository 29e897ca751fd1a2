// SPDX-License-Identifier: Apache-2.0
/* Processes on all nodes work at once, perhaps through faults; then all is healed and checked. */
#include "fs_sim/storm.h"

#include <stdio.h>

#include "base/must.h"
#include "fs_sim/scenario.h"
#include "sim/trace.h"

#define ACTIONS 200
#define FILE_CELLS (3 * FS_WINDOW_BYTES / CELL_BYTES)
#define FAULTY_MS 60000
#define PATIENCE_MS 600000
/* What a paused node had sent and started may be held up for longer than its session. */
#define LONG_MS 5000

static void storm_kill(struct storm *storm, struct rig_node *node)
{
	node_kill(node);
	storm_judge(storm, node, -1, 0, false);
}

static void storm_start(struct storm *storm, struct rig_node *node)
{
	storm_judge(storm, node, -1, 0, false);
	node_start(node);
}

static void storm_cut_power(struct storm *storm)
{
	struct rig *rig = storm->rig;

	TRACE("the power fails");
	for (unsigned i = 0; i < rig->node_count; i++) {
		storm_kill(storm, &rig->nodes[i]);
		node_end_late_writes(&rig->nodes[i]);
	}
	disk_lose_power(&rig->disk);
}

static void ignore_reply(void *arg, const struct etcd_reply *reply)
{
	(void)arg;
	(void)reply;
}

static void storm_revoke_session(struct rig *rig)
{
	const struct etcd_kv *kvs;
	size_t count =
		memory_etcd_peek(rig->etcd, fs_table(rig->arena, rig->prefix, FS_SESSIONS), &kvs);

	TRACE("etcd drops a session");
	if (count)
		rig->meddler->lease_revoke(rig->meddler, kvs[sim_below(count)].lease, ignore_reply,
					   NULL);
}

static void storm_fault(struct storm *storm, struct rig_node *node)
{
	const uint64_t ms = sim_below(sim_one_in(6) ? 4 * LONG_MS : LONG_MS);

	switch (sim_below(12)) {
	case 0:
		storm_kill(storm, node);
		break;
	case 1:
		TRACE("%c is cut off", node->name);
		node_cut_off(node, true);
		break;
	case 2:
		memory_etcd_compact(storm->rig->etcd);
		break;
	case 3:
		if (sim_one_in(4))
			storm_cut_power(storm);
		break;
	case 4:
		if (storm->early_revocations)
			storm_revoke_session(storm->rig);
		break;
	case 5 ... 8:
		node_hold_up(node, LANE_THREAD, ms);
		if (sim_one_in(2))
			node_hold_up(node, sim_one_in(2) ? LANE_DISK : LANE_CALLS,
				     ms + sim_below(50));
		break;
	default:
		node_hold_up(node, sim_below(LANES), ms);
	}
}

static void storm_mend(struct storm *storm, struct rig_node *node)
{
	if (node->cut_off)
		TRACE("%c is connected", node->name);
	node_cut_off(node, false);
	if (!node->transport)
		storm_start(storm, node);
}

static void storm_blow(struct storm *storm)
{
	struct rig *rig = storm->rig;
	const uint64_t start_ms = rig->now_ms;
	const unsigned fault_odds = 150 << sim_below(4);

	while (storm->working) {
		struct rig_node *node = &rig->nodes[sim_below(rig->node_count)];

		REQUIRE(rig->now_ms < start_ms + PATIENCE_MS, "%u processes never end",
			storm->working);
		if (storm->faults && rig->now_ms < start_ms + FAULTY_MS && sim_one_in(fault_odds))
			storm_fault(storm, node);
		else if (sim_one_in(100))
			storm_mend(storm, node);
		else if (node_is_mounted(node) && sim_one_in(300))
			vfs_shrink(&node->vfs, 1 + sim_below(3));
		else if (sim_one_in(2000))
			expect_sound_volume(rig);
		rig_advance(rig, NEVER_MS);
	}
}

/* Every node is mounted, and has been for longer than it takes to learn of a fence. */
static void storm_heal(struct storm *storm)
{
	struct rig *rig = storm->rig;
	const uint64_t limit_ms = rig->now_ms + RIG_PATIENCE_MS;

	TRACE("all is healed");
	rig->loss_odds = rig->disk_error_odds = 0;
	for (uint64_t calm_ms = 0; calm_ms < 3000; calm_ms += 500) {
		REQUIRE(rig->now_ms < limit_ms, "the volume does not recover");
		for (struct rig_node *node = rig->nodes; node < rig->nodes + rig->node_count;
		     node++) {
			memset(node->held_until_ms, 0, sizeof(node->held_until_ms));
			storm_mend(storm, node);
			if (!node_is_mounted(node))
				calm_ms = 0;
		}
		rig_run(rig, 500);
	}
}

/* What a node wrote is published by now, unless it says that it has lost something. */
static void storm_account(struct storm *storm, struct rig_node *node)
{
	const uint64_t started = ++storm->clock;
	const int error = SYS(node, .kind = SYS_SYNC);
	const struct fs_status status = fs_status(node->vfs.fs);

	REQUIRE(storm->faults || (!error && !status.lost_files), "%c has lost writes", node->name);
	REQUIRE(storm->early_revocations || !status.checksum_errors, "%c has met a wrong checksum",
		node->name);
	storm_judge(storm, node, -1, started, !error && !status.lost_files);
}

static void storm_prepare(struct storm *storm)
{
	static const char *const paths[STORM_FILES] = { "low", "high", "log" };
	struct rig_node *node = storm->rig->nodes;

	for (unsigned i = 0; i < STORM_FILES; i++) {
		storm->files[i] = (struct storm_file){ paths[i], .count = FILE_CELLS };
		MUST(node, SYS_MAKE, .path = paths[i], .mode = S_IFREG);
	}
	storm->files[1].first = (FS_SEGMENT_BYTES - FS_WINDOW_BYTES) / CELL_BYTES;
	storm->files[STORM_LOG].count = FS_MAX_IO_BYTES / CELL_BYTES;
	MUST(node, SYS_MAKE, .path = "names", .mode = S_IFDIR);
	storm->names_percent = sim_one_in(3) ? 90 : 10 + sim_below(40);
	MUST(node, SYS_OPEN, .path = STORM_EDITION, .flags = O_WRONLY | O_CREAT);
	MUST(node, SYS_FALLOCATE, .size = EDITION_BYTES);
	MUST(node, .kind = SYS_FSYNC);
	MUST(node, .kind = SYS_CLOSE);
	storm->edition_odds = 1 << sim_below(5);
	storm->fills_disk = sim_one_in(6);
	if (!storm->faults)
		return;
	storm->early_revocations = sim_one_in(5);
	storm->rig->loss_odds = sim_one_in(2) ? 0 : 20 << sim_below(5);
	storm->rig->disk_error_odds = sim_one_in(6) ? 30 : 0;
	storm->rig->fence_ms = sim_below(8000);
}

void storm_run(struct rig *rig, bool faults)
{
	struct storm storm = { rig, .faults = faults, .working = rig->node_count * NODE_WORKERS };
	struct worker workers[RIG_NODES * NODE_WORKERS];
	char path[16];

	storm_prepare(&storm);
	for (unsigned i = 0; i < storm.working; i++) {
		workers[i] =
			(struct worker){ &storm, &rig->nodes[i / NODE_WORKERS], i % NODE_WORKERS,
					 ACTIONS / rig->node_count, .boot = 1 };
		rig_spawn(rig, worker_run, &workers[i]);
	}
	storm_blow(&storm);
	if (faults)
		storm_heal(&storm);
	for (unsigned i = 0; i < rig->node_count; i++)
		storm_account(&storm, &rig->nodes[i]);

	storm.healed = true;
	if (storm.fills_disk)
		SYS(rig->nodes, SYS_UNLINK, .path = "filler");
	for (unsigned i = 0; i < rig->node_count; i++) {
		memset(workers[i * NODE_WORKERS].open, 0, sizeof(workers->open));
		worker_check_files(&workers[i * NODE_WORKERS]);
	}
	for (unsigned title = 0; title < storm.next_title; title++) {
		snprintf(path, sizeof(path), "title%u", title);
		MUST(rig->nodes, SYS_STAT, .path = path);
	}
	for (unsigned i = 0; i < STORM_FILES; i++)
		annals_fini(&storm.files[i].annals);
}
