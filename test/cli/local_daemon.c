// SPDX-License-Identifier: Apache-2.0
#include "cli/local_daemon.h"

#include <errno.h>
#include <stdio.h>

#include "cli/workspace.h"
#include "daemon/control.h"
#include "etcd/schema.h"
#include "model/memory_etcd.h"

/* Longer than the node's pause between attempts. */
#define STEP_MS 300

static struct {
	uv_loop_t loop;
	struct memory_etcd *etcd;
	struct etcd_transport *transport;
	struct node_options options;
	struct node *node;
	struct control *control;
	uint64_t now_ms;
	uint32_t mounts;
	struct fence_job job;
	bool has_job;
} local;

static void drop_records(struct node_driver *driver, const void *bytes, size_t size)
{
	(void)driver;
	(void)bytes;
	(void)size;
}

static void drop_input(struct node_driver *driver, unsigned worker, struct shard_input *input)
{
	(void)driver;
	(void)worker;
	shard_input_fini(input);
}

static void ignore_lease(struct node_driver *driver, int64_t lease)
{
	(void)driver;
	(void)lease;
}

static void take_job(struct node_driver *driver, const struct fence_job *job)
{
	(void)driver;
	ck_assert(!local.has_job);
	local.has_job = true;
	local.job = *job;
	if (job->kind == FENCE_CUT_OFF && !job->proof) {
		local.job.error = EIO;
		snprintf(local.job.detail, sizeof(local.job.detail), "agent: no\x1b power");
	}
}

static const char *endpoint_of(const struct etcd_transport *transport)
{
	ck_assert_ptr_eq(transport, local.transport);
	return "memory:1";
}

static void settle(void)
{
	local.now_ms += STEP_MS;
	for (;;) {
		node_poll(local.node, local.now_ms);
		if (local.has_job) {
			local.has_job = false;
			node_take_job(local.node, &local.job);
		} else if (memory_etcd_pending(local.etcd)) {
			memory_etcd_advance(local.etcd, 0, MEMORY_NORMAL);
		} else {
			return;
		}
	}
}

bool local_daemon_start(const char *cluster)
{
	static struct node_driver driver = { .to_kernel = drop_records,
					     .to_worker = drop_input,
					     .to_fencer = take_job,
					     .keep_lease = ignore_lease };

	ck_assert_int_eq(uv_loop_init(&local.loop), 0);
	local.etcd = memory_etcd_new();
	local.transport = memory_etcd_connect(local.etcd);
	local.options = (struct node_options){ .cluster = cluster,
					       .self = { { "n1" }, UUID, "" },
					       .workers = 1 };
	local.node = node_new(&local.options, &driver, local.transport);
	local.control = control_open(&local.loop, workspace.socket_path,
				     &(struct control_subject){ local.node, &local.options,
								local.transport, endpoint_of });
	settle();
	return local.control;
}

void local_daemon_stop(void)
{
	if (!local.node)
		return;
	if (local.control)
		control_close(local.control);
	local.transport->close(local.transport);
	node_free(local.node);
	memory_etcd_free(local.etcd);
	uv_run(&local.loop, UV_RUN_DEFAULT);
	ck_assert_int_eq(uv_loop_close(&local.loop), 0);
	memset(&local, 0, sizeof(local));
}

void local_daemon_turn(void)
{
	uv_run(&local.loop, UV_RUN_NOWAIT);
}

void local_daemon_put(const char *key, const char *value)
{
	memory_etcd_poke(local.etcd, key, value);
	settle();
}

void local_daemon_register(void)
{
	local_daemon_put(schema_format_key(workspace.arena, local.options.cluster), FORMAT_VALUE);
}

void local_daemon_lose_peer(void)
{
	memory_etcd_poke(local.etcd, CENSUS "doomed/n2/b2", "stopped=no machine=");
	memory_etcd_poke(local.etcd, HOME "member/slot/02", SLOT_VALUE("n2", "b2"));
	local_daemon_put(HOME "member/epoch", "generation=2");
	settle();
}

void local_daemon_mount(const char *volume)
{
	union etlm_record record = { .mount.head = { ETLM_MOUNT, ++local.mounts } };

	snprintf(record.mount.cluster, sizeof(record.mount.cluster), "%s", local.options.cluster);
	snprintf(record.mount.name, sizeof(record.mount.name), "%s", volume);
	node_take_records(local.node, &record, sizeof(record.mount));
	record.head.kind = ETLM_SYNCED;
	node_take_records(local.node, &record, sizeof(record.head));
	settle();
}
