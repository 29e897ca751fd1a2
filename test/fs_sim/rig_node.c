// SPDX-License-Identifier: Apache-2.0
/* The life of a node's process, and its jobs. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/must.h"
#include "fs/format/label.h"
#include "fs_sim/rig.h"
#include "sim/sabotage.h"
#include "sim/trace.h"

static const char *const job_names[] = { "read",       "write",	     "flush",
					 "drop attrs", "drop pages", "drop name" };

static bool is_drop(const struct fs_job *job)
{
	return job->kind > FS_JOB_FLUSH;
}

static void check_transfer(const struct disk *disk, const struct fs_job *job)
{
	REQUIRE(job->part_count && job->part_count <= FS_JOB_MAX_PARTS &&
			job->block >= FS_LABEL_BLOCKS &&
			job->block + disk_job_blocks(job) <= disk->block_count,
		"a job of %u parts at block %" PRIu64 " is out of bounds", job->part_count,
		job->block);
	for (unsigned i = 0; i < job->part_count; i++)
		REQUIRE((uintptr_t)job->parts[i].bytes % FS_BLOCK_BYTES == 0,
			"a buffer is not aligned");
}

static void node_take_fs_job(struct fs_host *host, struct fs_job *job)
{
	struct rig_node *node = (struct rig_node *)host;

	if (job->kind == FS_JOB_READ || job->kind == FS_JOB_WRITE)
		check_transfer(&node->rig->disk, job);
	REQUIRE(job->kind != FS_JOB_WRITE || !fs_has_failed(node->vfs.fs),
		"%c starts a write after it has failed", node->name);
	*APPEND(node->jobs, node->job_count) =
		(struct rig_job){ job, .writes_ended = node->rig->disk.writes_ended };
}

static struct timespec node_wall_clock(struct fs_host *host)
{
	return rig_wall_clock(((struct rig_node *)host)->rig);
}

static uint64_t node_now_ms(struct fs_host *host)
{
	return ((struct rig_node *)host)->rig->now_ms;
}

static void ignore_lease(struct node_driver *driver, int64_t lease)
{
	(void)driver;
	(void)lease;
}

bool node_can_move_job(struct rig_node *node, size_t index, enum lane *lane)
{
	const struct rig_job *job = &node->jobs[index];

	*lane = job->performed ? LANE_THREAD : is_drop(job->job) ? LANE_DROPS : LANE_DISK;
	if (*lane != LANE_DROPS)
		return true;
	if (vfs_demand_writeback(&node->vfs, job->job))
		node->wake_ms = 0;
	return vfs_can_drop(&node->vfs, job->job);
}

static void job_perform(struct rig_node *node, const struct rig_job *entry)
{
	struct fs_job *job = entry->job;
	struct rig *rig = node->rig;
	bool fails = !is_drop(job) && rig->disk_error_odds && sim_one_in(rig->disk_error_odds);

	if (job->kind == FS_JOB_FLUSH) {
		fails |= rig->fails_next_flush;
		rig->fails_next_flush = false;
		if (fails)
			disk_fail_flush(&rig->disk, node - rig->nodes);
	}
	TRACE("  %c %s block=%" PRIu64 "+%zu inode=%" PRIu64 "%s", node->name, job_names[job->kind],
	      job->block, job->kind < FS_JOB_FLUSH ? disk_job_blocks(job) : 0, job->inode,
	      fails ? " fails" : "");
	job->error =
		fails || (node->shut_out && !is_drop(job) && job->kind != FS_JOB_READ) ? -EIO : 0;
	if (job->error)
		return;
	if (is_drop(job))
		vfs_drop(&node->vfs, job);
	else if (job->kind == FS_JOB_FLUSH)
		disk_flush(&rig->disk, node - rig->nodes, entry->writes_ended);
	else if (job->kind == FS_JOB_READ)
		disk_read(&rig->disk, job);
	else
		disk_write(&rig->disk, node - rig->nodes, job);
	if (job->kind < FS_JOB_FLUSH)
		fs_job_sum(job);
}

static void job_remove(struct rig_node *node, size_t index)
{
	arena_free(node->jobs[index].remains);
	memmove(node->jobs + index, node->jobs + index + 1,
		(--node->job_count - index) * sizeof(*node->jobs));
}

void node_move_job(struct rig_node *node, size_t index)
{
	const struct rig_job entry = node->jobs[index];

	if (!entry.performed) {
		node->jobs[index].performed = true;
		job_perform(node, &entry);
		if (entry.remains)
			job_remove(node, index);
		return;
	}
	if (entry.job->kind == FS_JOB_WRITE && !entry.job->error)
		disk_end_write(&node->rig->disk, node - node->rig->nodes, entry.job);
	job_remove(node, index);
	fs_job_end(entry.job);
	node->wake_ms = 0;
}

void node_end_late_writes(struct rig_node *node)
{
	while (node->job_count) {
		if (sim_one_in(2))
			node_move_job(node, 0);
		else
			job_remove(node, 0);
	}
}

void node_start(struct rig_node *node)
{
	ASSERT(!node->transport);
	node_end_late_writes(node);
	snprintf(node->options.self.boot, UUID_TEXT_BYTES, "boot-%c%u", node->name, ++node->boots);
	TRACE("%c starts %s", node->name, node->options.self.boot);
	node->options.run = sim_below(1U << 31);
	node->host = (struct fs_host){ node_take_fs_job, node_wall_clock, node_now_ms };
	node->driver = (struct node_driver){ .keep_lease = ignore_lease };
	node->shut_out = false;
	node->transport = memory_etcd_connect(node->rig->etcd);
	sabotage_install(node->transport);
	memory_etcd_set_reachable(node->transport, !node->cut_off);
	session_init(&node->session, &node->options, &node->driver, node->transport);
	node->wake_ms = 0;
}

static struct rig_job job_remains(const struct fs_job *job)
{
	struct arena *arena = arena_new();
	struct fs_job *copy = (struct fs_job *)arena_copy(arena, job, sizeof(*job));

	copy->parts = (struct fs_job_part *)arena_copy(arena, job->parts,
						       job->part_count * sizeof(*job->parts));
	for (struct fs_job_part *part = copy->parts; part < copy->parts + copy->part_count; part++)
		part->bytes = arena_copy(arena, part->bytes, (size_t)part->blocks * FS_BLOCK_BYTES);
	return (struct rig_job){ copy, .remains = arena };
}

/* The engine is let run down with no way out, which is how its memory is freed. */
static void node_stop_engine(struct rig_node *node)
{
	struct vfs *vfs = &node->vfs;
	size_t late = 0;

	vfs->dead = true;
	fs_fail(vfs->fs);
	for (unsigned round = 0; !fs_is_idle(vfs->fs) || vfs->calls; round++) {
		REQUIRE(round < 100, "%c never becomes idle after a failure", node->name);
		for (size_t i = late; i < node->job_count; i++) {
			const struct rig_job entry = node->jobs[i];

			if (!entry.performed && entry.job->kind == FS_JOB_WRITE)
				node->jobs[late++] = job_remains(entry.job);
			entry.job->error = is_drop(entry.job) ? 0 : -EIO;
			fs_job_end(entry.job);
		}
		node->job_count = late;
		fiber_wake(&vfs->preempted);
		fiber_wake(&vfs->unlocked);
		fs_poll(vfs->fs, node->rig->now_ms);
	}
	REQUIRE(node->job_count == late, "%c is idle with a job under way", node->name);
}

void node_kill(struct rig_node *node)
{
	if (!node->transport)
		return;
	TRACE("%c ends", node->name);
	node_cut_off(node, true);
	if (node_is_mounted(node))
		node_stop_engine(node);
	node->transport->close(node->transport);
	node->transport = NULL;
	if (node_is_mounted(node))
		fs_free(node->vfs.fs);
	vfs_fini(&node->vfs);
	session_fini(&node->session);
	node->cut_off = false;
	node->held_until_ms[LANE_THREAD] = 0;
	node->wake_ms = NEVER_MS;
	node->rig->processes_due = true;
}

void node_unmount(struct rig_node *node)
{
	bool has_lost;
	int error;

	for (int fd = 0; fd < SIM_FDS; fd++)
		if (node->vfs.files[fd].vnode)
			rig_call(node, &(struct call){ SYS_CLOSE, .fd = fd });
	has_lost = fs_status(node->vfs.fs).lost_files;
	error = rig_call(node, &(struct call){ .kind = SYS_UNMOUNT });
	REQUIRE(error == (has_lost ? -EIO : 0), "the unmount of %c gives %d", node->name, error);
	rig_excuse_boot(node);
	node_kill(node);
}

void node_cut_off(struct rig_node *node, bool cut_off)
{
	node->cut_off = cut_off;
	if (node->transport)
		memory_etcd_set_reachable(node->transport, !cut_off);
}

void node_hold_up(struct rig_node *node, enum lane lane, uint64_t ms)
{
	static const char *const names[LANES] = { "calls", "replies", "watches",
						  "disk",  "drops",   "thread" };

	TRACE("%c is held up: %s for %" PRIu64 " ms", node->name, names[lane], ms);
	node->held_until_ms[lane] = node->rig->now_ms + ms;
}

void node_run_thread(struct rig_node *node)
{
	const uint64_t now_ms = node->rig->now_ms;
	struct session *session = &node->session;
	uint64_t wake_ms = NEVER_MS;

	session->now_ms = now_ms;
	if (session->registered && session->census_feed.current && !node_is_mounted(node)) {
		vfs_init(&node->vfs, fs_new(session, &node->rig->super, &node->host),
			 &node->rig->now_ms);
		rig_note_boot(node);
	}
	if (node_is_mounted(node)) {
		if (sim_one_in(2))
			fiber_wake(&node->vfs.preempted);
		wake_ms = fs_poll(node->vfs.fs, now_ms);
	}
	wake_at(&wake_ms, committer_poll(&session->committer, now_ms));
	wake_at(&wake_ms, session_poll(session, true, now_ms));
	node->wake_ms = node->vfs.preempted.waiters ? now_ms : wake_ms;
	if (node_is_mounted(node) ? fs_has_failed(node->vfs.fs) && !node->vfs.calls
				  : session_standing(session) != STANDING_GOOD)
		node_kill(node);
}
