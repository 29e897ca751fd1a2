// SPDX-License-Identifier: Apache-2.0
#include "monitor/rig.h"

#include <errno.h>
#include <stdio.h>

#include "cli/real_etcd.h"
#include "cli/workspace.h"
#include "etcd/grpc_transport.h"
#include "sim/fifo.h"

#define TICK_MS 5

struct rig rig;
static struct kernel_link kernel_link;
static struct fencer fencer;
static struct fifo jobs;
static uv_timer_t tick;

static void link_send(struct kernel_link *link, const void *bytes, size_t size)
{
	(void)link;
	if (!rig.kernel_is_deaf)
		sim_kernel_receive(&rig.kernel, bytes, size);
}

static void link_close(struct kernel_link *link)
{
	(void)link;
}

static void fencer_start(struct fencer *self, const struct fence_job *job)
{
	(void)self;
	PUSH(&jobs, job);
}

static void fencer_close(struct fencer *self)
{
	struct fence_job job;

	(void)self;
	while (POP(&jobs, &job))
		;
}

static void wake(uv_timer_t *timer)
{
	(void)timer;
}

void rig_setup(void)
{
	workspace_setup();
	rig = (struct rig){
		.etcd = real_etcd_start(1),
		.options = { .cluster = "c",
			     .self = { .node = { "n1" }, .boot = "b1" },
			     .workers = 1,
			     .quota_bytes = 1 << 30 },
	};
	ck_assert_int_eq(uv_loop_init(&rig.loop), 0);
	uv_timer_init(&rig.loop, &tick);
	uv_timer_start(&tick, wake, TICK_MS, TICK_MS);
}

void rig_teardown(void)
{
	rig_stop_daemon();
	sim_kernel_fini(&rig.kernel);
	uv_close((uv_handle_t *)&tick, NULL);
	uv_run(&rig.loop, UV_RUN_DEFAULT);
	ck_assert_int_eq(uv_loop_close(&rig.loop), 0);
	real_etcd_stop();
	workspace_teardown();
}

void rig_start_daemon(void)
{
	const struct etcd_grpc_options etcd = { .endpoints = etcd_cluster_endpoints(rig.etcd),
						.endpoint_count = 1,
						.deadline_ms = REAL_ETCD_TIMEOUT_MS };

	kernel_link = (struct kernel_link){ .send = link_send, .close = link_close };
	fencer = (struct fencer){ .start = fencer_start, .close = fencer_close };
	rig.options.run++;
	rig.reactor =
		reactor_open(&rig.loop, &rig.options,
			     &(struct reactor_parts){ .link = &kernel_link,
						      .transport = etcd_grpc_open(&rig.loop, &etcd),
						      .fencer = &fencer });
	sim_kernel_attach(&rig.kernel);
}

void rig_stop_daemon(void)
{
	if (rig.reactor)
		reactor_close(rig.reactor);
	rig.reactor = NULL;
}

void rig_turn(void)
{
	struct fence_job job;

	while (POP(&jobs, &job)) {
		if (job.kind == FENCE_CUT_OFF) {
			job.error = EIO;
			snprintf(job.detail, sizeof(job.detail), "no power\nMAINPID=1");
		}
		fencer.done(fencer.arg, &job);
	}
	while (sim_kernel_has_callback(&rig.kernel))
		sim_kernel_call_back(&rig.kernel, 0);
	while (rig.reactor && sim_kernel_has_records(&rig.kernel)) {
		struct records message = sim_kernel_send(&rig.kernel);

		kernel_link.received(kernel_link.arg, message.bytes, message.size);
		records_fini(&message);
	}
	uv_run(&rig.loop, UV_RUN_ONCE);
}

void rig_found_cluster(void)
{
	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE));
}

void rig_mount(const char *volume)
{
	struct sim_space *space;

	while (!node_status(reactor_node(rig.reactor)).registered)
		rig_turn();
	space = sim_kernel_mount(&rig.kernel, "c", volume);
	while (!sim_space_usable(space) && !space->refusal)
		rig_turn();
	ck_assert_msg(!space->refusal, "%s", space->reason);
}

void rig_lose_peer(void)
{
	real_etcd_put(WORDS(CENSUS "doomed/n2/b2", "stopped=no machine=", HOME "member/slot/02",
			    SLOT_VALUE("n2", "b2"), HOME "member/epoch", "generation=2"));
}
