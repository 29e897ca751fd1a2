// SPDX-License-Identifier: Apache-2.0
/*
 * usage: kernelless_etlmd CONFIG BOOT [VOLUME...]
 *
 * etlmd with its real etcd, fencer and control socket, under a kernel that mounts the volumes at
 * once, takes no lock, and unmounts them at SIGUSR1. It runs until it is killed.
 */
#include <stdio.h>
#include <sys/prctl.h>

#include "base/must.h"
#include "daemon/control.h"
#include "daemon/reactor.h"
#include "etcd/grpc_transport.h"
#include "fence/open.h"

/* So that a busy machine gets no node fenced. */
#define LONG_TTL_S 600

static struct kernel_link kernel;
static char **volumes;
static void (*grant_lease)(struct etcd_transport *, int64_t, etcd_reply_fn *, void *);

static void drop_records(struct kernel_link *link, const void *bytes, size_t size)
{
	(void)link, (void)bytes, (void)size;
}

static void grant_long_lease(struct etcd_transport *transport, int64_t ttl_s, etcd_reply_fn *done,
			     void *arg)
{
	(void)ttl_s;
	grant_lease(transport, LONG_TTL_S, done, arg);
}

static void tell_of_each_volume(enum etlm_kind kind, const char *cluster)
{
	for (uint32_t i = 0; volumes[i]; i++) {
		union etlm_record record = { .mount.head = { kind, i + 1 } };

		snprintf(record.mount.cluster, sizeof(record.mount.cluster), "%s", cluster);
		snprintf(record.mount.name, sizeof(record.mount.name), "%s", volumes[i]);
		kernel.received(kernel.arg, &record, etlm_record_size(kind));
	}
}

static void unmount(uv_signal_t *handle, int number)
{
	(void)handle, (void)number;
	tell_of_each_volume(ETLM_UNMOUNT, "");
}

int main(int argc, char **argv)
{
	struct node_options options = { .workers = 1,
					.quota_bytes = UINT64_MAX,
					.run = uv_hrtime() };
	struct reactor_parts parts = { .link = &kernel };
	uv_loop_t *loop = uv_default_loop();
	struct config config;
	uv_signal_t request;
	struct node *node;
	char error[512];

	ASSERT(argc >= 3 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
	ASSERT(config_load(&config, argv[1], error, sizeof(error)) == 0);
	options.cluster = config.cluster;
	snprintf(options.self.node.text, sizeof(options.self.node.text), "%s", config.node);
	snprintf(options.self.boot, sizeof(options.self.boot), "%s", argv[2]);
	volumes = argv + 3;
	signal(SIGPIPE, SIG_IGN);
	uv_signal_init(loop, &request);
	uv_signal_start(&request, unmount, SIGUSR1);

	kernel.send = drop_records;
	parts.transport = etcd_grpc_open(
		loop,
		&(struct etcd_grpc_options){ (const char *const *)config.endpoints,
					     config.endpoint_count, config.timeout_ms, NULL });
	grant_lease = parts.transport->lease_grant;
	parts.transport->lease_grant = grant_long_lease;
	parts.fencer = fencer_open(loop, &config, &options.self);
	node = reactor_node(reactor_open(loop, &options, &parts));
	ASSERT(control_open(
		loop, config.socket,
		&(struct control_subject){ node, &options, parts.transport, etcd_grpc_endpoint }));
	tell_of_each_volume(ETLM_MOUNT, config.cluster);
	tell_of_each_volume(ETLM_SYNCED, config.cluster);
	return uv_run(loop, UV_RUN_DEFAULT);
}
