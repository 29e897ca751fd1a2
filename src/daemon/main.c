// SPDX-License-Identifier: Apache-2.0
/* etlmd: start and stop. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "base/must.h"
#include "config/boot.h"
#include "config/instance.h"
#include "config/voters.h"
#include "daemon/arguments.h"
#include "daemon/control.h"
#include "daemon/exporter.h"
#include "daemon/logger.h"
#include "daemon/notifier.h"
#include "daemon/reactor.h"
#include "daemon/reclaim.h"
#include "daemon/voter_notes.h"
#include "etcd/grpc_transport.h"
#include "fence/open.h"
#include "inspect/informant.h"
#include "kernel/netlink.h"

/* Half of the unit's TimeoutStopSec. */
#define STOP_PATIENCE_MS 5000
#define STOP_LOOK_MS 10

struct stop {
	struct node *node;
	uv_timer_t timer;
	uint64_t deadline_ms;
};

static void stop_look(uv_timer_t *timer)
{
	struct stop *stop = timer->data;

	if (node_prepare_stop(stop->node) || uv_now(timer->loop) >= stop->deadline_ms)
		uv_stop(timer->loop);
}

/* A second signal ends the wait. */
static void stop_begin(uv_signal_t *signal, int number)
{
	struct stop *stop = signal->data;

	log_line(LOG_INFO, "stopping signal=%d", number);
	stop->deadline_ms = stop->deadline_ms ? 1 : uv_now(signal->loop) + STOP_PATIENCE_MS;
	uv_timer_start(&stop->timer, stop_look, 0, STOP_LOOK_MS);
}

static void run_until_stopped(uv_loop_t *loop, struct node *node)
{
	static const int numbers[] = { SIGINT, SIGTERM };
	static uv_signal_t signals[ARRAY_SIZE(numbers)];
	static struct stop stop;

	stop = (struct stop){ .node = node, .timer.data = &stop };
	uv_timer_init(loop, &stop.timer);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		uv_signal_init(loop, &signals[i]);
		signals[i].data = &stop;
		uv_signal_start(&signals[i], stop_begin, numbers[i]);
	}
	uv_run(loop, UV_RUN_DEFAULT);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		uv_close((uv_handle_t *)&signals[i], NULL);
	uv_close((uv_handle_t *)&stop.timer, NULL);
}

static void warn_if_mounted(const struct node *node)
{
	struct volume_status volume;

	if (node_volume_status(node, 0, &volume))
		log_line(
			LOG_WARNING,
			"a volume is still mounted; start etlmd within %d s or this node is fenced "
			"volume=%s",
			KEEPER_LIMIT_MS / 1000, volume.name);
}

static bool serve(uv_loop_t *loop, const struct config *config, const struct node_options *options,
		  struct keeper *keeper)
{
	const struct etcd_grpc_options etcd = { (const char *const *)config->endpoints,
						config->endpoint_count, config->timeout_ms,
						&config->access };
	struct reactor_parts parts = { .link = netlink_open(loop), .keeper = keeper };
	struct reactor *reactor;
	struct control *control;
	bool served;

	if (!parts.link)
		return false;
	parts.transport = (config->lean ? etcd_lean_open : etcd_grpc_open)(loop, &etcd);
	parts.fencer = fencer_open(loop, config, &options->self);
	reactor = reactor_open(loop, options, &parts);
	/* The module admits one daemon, so a socket that is there already is a dead one's. */
	control = control_open(loop, config->socket,
			       &(struct control_subject){ reactor_node(reactor), options,
							  parts.transport, etcd_grpc_endpoint });
	if (control) {
		struct informant *informant = informant_start(config);
		struct notifier *notifier = notifier_open(loop, reactor_node(reactor));
		struct exporter *exporter =
			exporter_open(loop, &config->metrics, reactor_node(reactor), options);
		/* The control socket's folder exists by now. */
		struct voter_notes *voters = voter_notes_open(loop, config, parts.transport);

		if (config->aws.enabled && instance_note(config))
			log_line(LOG_WARNING, "cannot note this instance's id error=\"%m\"");
		run_until_stopped(loop, reactor_node(reactor));
		voter_notes_close(voters);
		notifier_close(notifier);
		exporter_close(exporter);
		informant_stop(informant);
		control_close(control);
	}
	served = control && !reactor_failed(reactor);
	warn_if_mounted(reactor_node(reactor));
	reactor_close(reactor);
	return served;
}

static int run(const struct config *config)
{
	struct node_options options = { .cluster = config->cluster,
					.workers = config->workers,
					.quota_bytes = (uint64_t)config->quota_mib << 20 };
	const char *failure = reclaim_keep_clear();
	struct keeper *keeper = NULL;
	uv_loop_t loop;
	bool served;

	if (!failure && !boot_id_read(options.self.boot))
		failure = "read " BOOT_ID_PATH;
	/* A renewal that waits behind the node's own load gets the node fenced. */
	if (!failure && setpriority(PRIO_PROCESS, 0, PRIO_MIN))
		failure = "raise its priority (it needs CAP_SYS_NICE)";
	if (!failure) {
		keeper = keeper_start(config, KEEPER_LIMIT_MS);
		failure = keeper ? NULL : "start its lease keeper";
	}
	if (failure) {
		fprintf(stderr, "error: etlmd cannot %s: %s\n", failure, strerror(errno));
		return EXIT_FAILURE;
	}
	snprintf(options.self.node.text, sizeof(options.self.node.text), "%s", config->node);
	if (config->aws.enabled)
		snprintf(options.self.machine, sizeof(options.self.machine), "%s",
			 config->fence.ec2.instance);
	else
		machine_id_read(options.self.machine);
	ASSERT(getrandom(&options.run, sizeof(options.run), 0) == sizeof(options.run));
	signal(SIGPIPE, SIG_IGN);

	logger_start(config->debug ? LOG_DEBUG : LOG_INFO);
	if (config->exposed_option)
		log_line(LOG_WARNING,
			 "every user can read a fence agent's secret; run chmod 600 on the "
			 "configuration option=%s",
			 config->exposed_option);
	ASSERT(uv_loop_init(&loop) == 0);
	served = serve(&loop, config, &options, keeper);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
	keeper_stop(keeper);
	logger_stop();
	return served ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	const char *path = arguments_parse(argc, argv);
	struct config config;
	char error[512];
	int status = config_load_for_service(&config, path, error, sizeof(error));

	if (status) {
		log_make_printable(error);
		fprintf(stderr, "error: %s\n", error);
		return status == -EHOSTUNREACH ? EXIT_FAILURE : EXIT_USAGE;
	}
	voters_recall(&config);
	status = run(&config);
	config_fini(&config);
	return status;
}
