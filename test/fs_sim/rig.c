// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/rig.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/must.h"
#include "etcd/schema.h"
#include "fs/format/room.h"
#include "fs_sim/audit.h"
#include "sim/trace.h"

#define DEFAULT_QUOTA_BYTES (2ULL << 30)
#define DEFAULT_LEASE_S 10
#define EPOCH_S 1800000000
#define NANOSECONDS 1000000000
#define SETTLE_STEPS 2000000
#define STEPS_PER_MS 32
#define FENCE_CHECK_MS 500

static struct rig *logged;

static void rig_log(enum log_level level, const char *line)
{
	TRACE("  log: %s", line);
	if (level == LOG_ERROR)
		snprintf(logged->last_error, sizeof(logged->last_error), "%s", line);
}

struct timespec rig_wall_clock(struct rig *rig)
{
	rig->wall_ns = MAX(rig->wall_ns + 1, rig->now_ms * (NANOSECONDS / 1000));
	return (struct timespec){ EPOCH_S + rig->wall_ns / NANOSECONDS,
				  rig->wall_ns % NANOSECONDS };
}

static void rig_format(struct rig *rig, uint64_t blocks)
{
	const struct timespec now = rig_wall_clock(rig);
	const struct fs_attr root = { S_IFDIR | 0755, .atime = now, .mtime = now, .ctime = now };
	struct etcd_txn *txn = etcd_txn_new(rig->arena);

	rig->super = (struct fs_super){ "0", blocks, fs_arena_blocks(blocks) };
	etcd_put(&txn->then, schema_format_key(rig->arena, RIG_VOLUME),
		 schema_format_value(rig->arena, "0"));
	fs_put_new_volume(&txn->then, rig->prefix, &rig->super, &root);
	for (const struct etcd_op *op = txn->then.first; op; op = op->next)
		memory_etcd_poke(rig->etcd, op->span.key, op->value);
}

struct rig *rig_new(const struct rig_plan *plan)
{
	struct rig *rig = logged = must_calloc(1, sizeof(*rig));

	log_set_sink(rig_log, sim_tracing ? LOG_DEBUG : LOG_ERROR);
	rig->arena = arena_new();
	rig->prefix = fs_prefix(rig->arena, RIG_VOLUME);
	rig->etcd = memory_etcd_new();
	rig->meddler = memory_etcd_connect(rig->etcd);
	rig->processes = fibers_new();
	rig->processes_wake_ms = NEVER_MS;
	rig->now_ms = 1;
	rig->node_count = plan->nodes;
	disk_init(&rig->disk, plan->blocks);
	rig_format(rig, plan->blocks);
	rig->audit = audit_new(rig->etcd, rig->prefix, &rig->disk);

	for (unsigned i = 0; i < plan->nodes; i++) {
		const char name = (char)('A' + i);

		rig->nodes[i] = (struct rig_node){
			.rig = rig,
			.name = name,
			.options = { .cluster = RIG_VOLUME,
				     .is_mount = true,
				     .self = { .node = { { name } }, .machine = { name } },
				     .quota_bytes = plan->quota_bytes ? plan->quota_bytes
								      : DEFAULT_QUOTA_BYTES,
				     .lease_s = plan->lease_s ? plan->lease_s : DEFAULT_LEASE_S },
		};
		node_start(&rig->nodes[i]);
	}
	rig_settle(rig);
	for (unsigned i = 0; i < plan->nodes; i++)
		REQUIRE(node_is_mounted(&rig->nodes[i]), "%c does not mount", 'A' + i);
	return rig;
}

void rig_free(struct rig *rig)
{
	for (struct rig_node *node = rig->nodes; node < rig->nodes + rig->node_count; node++) {
		node_kill(node);
		node_end_late_writes(node);
		free(node->jobs);
	}
	log_set_sink(NULL, LOG_ERROR);
	fibers_free(rig->processes);
	audit_free(rig->audit);
	disk_fini(&rig->disk);
	memory_etcd_free(rig->etcd);
	arena_free(rig->arena);
	free(rig->boots);
	free(rig);
}

struct move {
	enum { MOVE_NONE, MOVE_ETCD, MOVE_JOB, MOVE_THREAD, MOVE_PROCESSES } kind;
	struct rig_node *node;
	size_t index;
};

/* Picks one of the moves that are offered to it, the slow ones less often. */
struct raffle {
	struct move winner;
	unsigned tickets;
};

static bool is_held(const struct rig_node *node, enum lane lane)
{
	const bool needs_thread = lane == LANE_REPLIES || lane == LANE_NEWS;

	return node->rig->now_ms < node->held_until_ms[lane] ||
	       (needs_thread && is_held(node, LANE_THREAD));
}

static void raffle_offer(struct raffle *raffle, struct move move, enum lane lane)
{
	unsigned tickets = 64 >> (move.node ? move.node->slowness[lane] : 0);

	if (move.node && is_held(move.node, lane))
		return;
	raffle->tickets += tickets;
	if (sim_below(raffle->tickets) < tickets)
		raffle->winner = move;
}

static struct rig_node *node_of(struct rig *rig, const struct etcd_transport *transport)
{
	for (unsigned i = 0; transport && i < rig->node_count; i++)
		if (rig->nodes[i].transport == transport)
			return &rig->nodes[i];
	return NULL;
}

static struct move rig_choose(struct rig *rig)
{
	struct raffle raffle = { 0 };
	enum lane lane;

	for (size_t i = memory_etcd_pending(rig->etcd); i--;) {
		const struct memory_item item = memory_etcd_item(rig->etcd, i);

		raffle_offer(&raffle, (struct move){ MOVE_ETCD, node_of(rig, item.transport), i },
			     (enum lane)item.kind);
	}
	for (struct rig_node *node = rig->nodes; node < rig->nodes + rig->node_count; node++) {
		for (size_t i = 0; i < node->job_count; i++)
			if (node_can_move_job(node, i, &lane))
				raffle_offer(&raffle, (struct move){ MOVE_JOB, node, i }, lane);
		if (node->wake_ms <= rig->now_ms)
			raffle_offer(&raffle, (struct move){ MOVE_THREAD, node, 0 }, LANE_THREAD);
	}
	if (rig->processes_due || rig->processes_wake_ms <= rig->now_ms)
		raffle_offer(&raffle, (struct move){ .kind = MOVE_PROCESSES }, LANES);
	return raffle.winner;
}

static void rig_move_etcd(struct rig *rig, const struct move *move)
{
	enum memory_fate fate = sim_one_in(2) ? MEMORY_NORMAL : MEMORY_TRICKLE;
	const bool applies = memory_etcd_item(rig->etcd, move->index).kind == MEMORY_CALL;

	if (rig->loss_odds && sim_one_in(rig->loss_odds)) {
		fate = sim_one_in(2) ? MEMORY_DROP : MEMORY_LATE;
		TRACE("  etcd loses something of %c", move->node ? move->node->name : '?');
	}
	/* A caller hears of a loss at once, so one that is paused has none. */
	if (applies && move->node && is_held(move->node, LANE_THREAD))
		fate = MEMORY_NORMAL;
	memory_etcd_advance(rig->etcd, move->index, fate);
	if (move->node && (!applies || fate >= MEMORY_DROP))
		move->node->wake_ms = 0;
}

static void rig_set_time(struct rig *rig, uint64_t now_ms)
{
	const bool looks = now_ms / FENCE_CHECK_MS != rig->now_ms / FENCE_CHECK_MS;

	rig->now_ms = now_ms;
	memory_etcd_set_time(rig->etcd, now_ms);
	if (looks)
		rig_fence_absent(rig);
	audit_check(rig->audit);
}

bool rig_step(struct rig *rig)
{
	const struct move move = rig_choose(rig);

	ASSERT(!rig->in_process);
	switch (move.kind) {
	case MOVE_NONE:
		return false;
	case MOVE_ETCD:
		rig_move_etcd(rig, &move);
		audit_check(rig->audit);
		break;
	case MOVE_JOB:
		node_move_job(move.node, move.index);
		break;
	case MOVE_THREAD: {
		const unsigned calls = move.node->vfs.calls;

		node_run_thread(move.node);
		rig->processes_due |= move.node->vfs.calls != calls;
		break;
	}
	case MOVE_PROCESSES:
		rig->in_process = true;
		rig->processes_wake_ms = fibers_run(rig->processes, rig->now_ms);
		rig->in_process = rig->processes_due = false;
	}
	if (sim_one_in(STEPS_PER_MS))
		rig_set_time(rig, rig->now_ms + 1);
	return true;
}

void rig_settle(struct rig *rig)
{
	for (unsigned steps = 0; rig_step(rig); steps++)
		REQUIRE(steps < SETTLE_STEPS, "the volume never comes to rest");
}

void rig_advance(struct rig *rig, uint64_t limit_ms)
{
	uint64_t wake_ms = MIN(limit_ms, roundup(rig->now_ms + 1, FENCE_CHECK_MS));

	if (rig_step(rig))
		return;
	wake_at(&wake_ms, rig->processes_wake_ms);
	for (const struct rig_node *node = rig->nodes; node < rig->nodes + rig->node_count;
	     node++) {
		if (node->wake_ms > rig->now_ms)
			wake_at(&wake_ms, node->wake_ms);
		for (enum lane lane = 0; lane < LANES; lane++)
			if (node->held_until_ms[lane] > rig->now_ms)
				wake_at(&wake_ms, node->held_until_ms[lane]);
	}
	TRACE("time %" PRIu64, wake_ms);
	rig_set_time(rig, MAX(wake_ms, rig->now_ms));
}

void rig_run(struct rig *rig, uint64_t duration_ms)
{
	for (uint64_t end_ms = rig->now_ms + duration_ms; rig->now_ms < end_ms;)
		rig_advance(rig, end_ms);
}

void rig_spawn(struct rig *rig, void (*run)(void *arg), void *arg)
{
	fibers_spawn(rig->processes, run, arg);
	rig->processes_due = true;
}

void rig_sleep(struct rig *rig, uint64_t ms)
{
	if (rig->in_process)
		fiber_wait(NULL, rig->now_ms + ms);
	else
		rig_run(rig, ms);
}

void rig_start(struct rig_node *node, struct call *call)
{
	call->done = false;
	call_trace(call, node->name);
	if (node_is_mounted(node)) {
		vfs_start(&node->vfs, call);
		node->wake_ms = 0;
	} else {
		call->error = -ENOTCONN;
		call->done = true;
	}
}

int rig_await(struct rig_node *node, struct call *call)
{
	struct rig *rig = node->rig;
	const uint64_t limit_ms = rig->now_ms + RIG_PATIENCE_MS;

	while (!call->done && rig->in_process)
		fiber_wait(&call->waiter, FIBER_FOREVER);
	while (!call->done) {
		REQUIRE(rig->now_ms < limit_ms, "%s on %c never ends", call_names[call->kind],
			node->name);
		rig_advance(rig, NEVER_MS);
	}
	call_trace(call, node->name);
	return call->error;
}

int rig_call(struct rig_node *node, struct call *call)
{
	rig_start(node, call);
	return rig_await(node, call);
}

size_t rig_count_keys(const struct rig *rig, const char *table)
{
	const struct etcd_kv *kvs;

	return memory_etcd_peek(rig->etcd, fs_table(rig->arena, rig->prefix, table), &kvs);
}
