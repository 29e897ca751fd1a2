// SPDX-License-Identifier: Apache-2.0
/* Three daemons, with their threads, on a real etcd. Only the kernels are simulated. */
#include <stdio.h>

#include "daemon/reactor.h"
#include "etcd/grpc_transport.h"
#include "reactor/workload.h"
#include "sim/fifo.h"
#include "sim/trace.h"
#include "support/etcd_cluster.h"
#include "support/suite.h"

#define ACTIONS 1500

struct daemon {
	struct kernel_link link;
	struct fencer fencer;
	struct fifo jobs;
	struct sim_kernel kernel;
	struct reactor *reactor;
	struct node_options options;
};

static struct etcd_cluster *etcd;
static uv_loop_t loop;
static uv_timer_t tick;
static struct daemon daemons[DAEMONS];

static void link_send(struct kernel_link *link, const void *bytes, size_t size)
{
	sim_kernel_receive(&((struct daemon *)link)->kernel, bytes, size);
}

static void link_close(struct kernel_link *link)
{
	(void)link;
}

static void fencer_start(struct fencer *fencer, const struct fence_job *job)
{
	PUSH(&container_of(fencer, struct daemon, fencer)->jobs, job);
}

static void fencer_close(struct fencer *fencer)
{
	struct fence_job job;

	while (POP(&container_of(fencer, struct daemon, fencer)->jobs, &job))
		;
}

static void daemon_start(struct daemon *daemon)
{
	const struct etcd_grpc_options options = { etcd_cluster_endpoints(etcd), 3, 2000, NULL };

	daemon->link = (struct kernel_link){ .send = link_send, .close = link_close };
	daemon->options.run++;
	daemon->fencer = (struct fencer){ .start = fencer_start, .close = fencer_close };
	daemon->reactor =
		reactor_open(&loop, &daemon->options,
			     &(struct reactor_parts){ .link = &daemon->link,
						      .transport = etcd_grpc_open(&loop, &options),
						      .fencer = &daemon->fencer });
	sim_kernel_attach(&daemon->kernel);
}

static void wake(uv_timer_t *timer)
{
	(void)timer;
}

void turn(void)
{
	for (struct daemon *daemon = daemons; daemon < daemons + DAEMONS; daemon++) {
		struct fence_job job;

		while (POP(&daemon->jobs, &job)) {
			ck_assert(job.kind != FENCE_CUT_OFF && job.kind != FENCE_WITHDRAW);
			daemon->fencer.done(daemon->fencer.arg, &job);
		}
		while (sim_kernel_has_callback(&daemon->kernel))
			sim_kernel_call_back(&daemon->kernel, 0);
		while (sim_kernel_has_records(&daemon->kernel)) {
			struct records message = sim_kernel_send(&daemon->kernel);

			daemon->link.received(daemon->link.arg, message.bytes, message.size);
			records_fini(&message);
		}
	}
	uv_run(&loop, UV_RUN_ONCE);
}

static void setup(void)
{
	etcd = etcd_cluster_new(3);
	etcd_cluster_ctl(etcd,
			 (const char *[]){ "put", "/etlm/real/format", "version=1 uuid=0", NULL },
			 NULL, 0);
	ck_assert_int_eq(uv_loop_init(&loop), 0);
	uv_timer_init(&loop, &tick);
	uv_timer_start(&tick, wake, 1, 1);

	sim_seed(1);
	workload_init();
	for (unsigned i = 0; i < DAEMONS; i++) {
		struct daemon *daemon = &daemons[i];

		daemon->options = (struct node_options){
			.cluster = "real",
			.self = { .node = { { (char)('A' + i) } }, .boot = "boot" },
			.workers = 1 + i,
			.quota_bytes = UINT64_MAX,
		};
		daemon_start(daemon);
		while (!node_status(reactor_node(daemon->reactor)).registered)
			turn();
		spaces[i] = sim_kernel_mount(&daemon->kernel, "real", "one");
		while (!spaces[i]->table.mount.generation && !spaces[i]->refusal)
			turn();
		ck_assert_uint_eq(spaces[i]->table.mount.slot, i + 1);
	}
}

static void teardown(void)
{
	for (unsigned i = 0; i < DAEMONS; i++) {
		sim_space_close(spaces[i]);
		while (!spaces[i]->left)
			turn();
	}
	for (struct daemon *daemon = daemons; daemon < daemons + DAEMONS; daemon++) {
		reactor_close(daemon->reactor);
		sim_kernel_fini(&daemon->kernel);
	}
	uv_close((uv_handle_t *)&tick, NULL);
	uv_run(&loop, UV_RUN_DEFAULT);
	ck_assert_int_eq(uv_loop_close(&loop), 0);
	etcd_cluster_free(etcd);
}

START_TEST(locks_stay_exclusive_through_restarts_and_the_loss_of_an_etcd_member)
{
	work(ACTIONS);
	check_each_lock_can_be_had();

	for (struct daemon *daemon = daemons; daemon < daemons + DAEMONS; daemon++) {
		work(ACTIONS / 10);
		reactor_close(daemon->reactor);
		daemon_start(daemon);
	}
	check_each_lock_can_be_had();

	work(ACTIONS / 10);
	etcd_cluster_kill(etcd, 0);
	work(ACTIONS / 10);
	check_each_lock_can_be_had();
}
END_TEST

START_TEST(daemons_leave_an_etcd_member_that_falls_silent)
{
	work(ACTIONS / 10);
	etcd_cluster_pause(etcd, 0);
	work(ACTIONS / 10);
	check_each_lock_can_be_had();
}
END_TEST

static bool has_stopped_locking(const struct daemon *daemon)
{
	const char *problem = node_status(reactor_node(daemon->reactor)).problem;

	return problem && strstr(problem, "locking has stopped");
}

/* etcd's revision falls back so far that A takes each list for a stale one. */
START_TEST(restored_snapshot_stops_all_locking_aloud)
{
	struct resource *rgrp = &resources[NAMES - 1];
	uint64_t deadline_ms;

	etcd_cluster_take_snapshot(etcd);
	for (unsigned i = 0; i <= 100; i++) {
		ck_assert_int_eq(
			client_lock(client_of(rgrp, 0), spaces[0], i % 2 ? ETLM_NL : ETLM_EX, 0),
			0);
		drain();
	}
	etcd_cluster_restore_snapshot(etcd);
	ck_assert_int_eq(client_lock(client_of(rgrp, 1), spaces[1], ETLM_EX, 0), 0);
	uv_update_time(&loop);
	deadline_ms = uv_now(&loop) + 60000;
	for (struct daemon *daemon = daemons; daemon < daemons + DAEMONS; daemon++)
		for (; !has_stopped_locking(daemon); turn())
			ck_assert_uint_lt(uv_now(&loop), deadline_ms);
	ck_assert(client_of(rgrp, 1)->busy);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("reactor");
	TCase *tests = tcase_create("reactor");

	tcase_set_timeout(tests, 180);
	tcase_add_checked_fixture(tests, setup, teardown);
	tcase_add_test(tests, locks_stay_exclusive_through_restarts_and_the_loss_of_an_etcd_member);
	tcase_add_test(tests, daemons_leave_an_etcd_member_that_falls_silent);
	tcase_add_test(tests, restored_snapshot_stops_all_locking_aloud);
	suite_add_tcase(suite, tests);
	return suite;
}
