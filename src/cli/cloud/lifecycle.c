// SPDX-License-Identifier: Apache-2.0
/* etlm lifecycle: takes this node out of the cluster before Auto Scaling terminates it. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cloud/departure.h"
#include "daemon/logger.h"
#include "tool/print.h"

#define DEFAULT_INTERVAL_MS 5000

static const char *yes_or_no(const json_t *result, const char *field)
{
	return json_is_true(json_object_get(result, field)) ? "yes" : "no";
}

static void print_result(const json_t *result)
{
	if (json_is_false(json_object_get(result, "enabled")))
		print_line("AWS is not enabled, so there is nothing to watch");
	else
		print_line("drained: %s; etlmd stopped: %s; left etcd: %s; hook released: %s",
			   yes_or_no(result, "drained"), yes_or_no(result, "stopped"),
			   yes_or_no(result, "left"), yes_or_no(result, "released"));
}

/*
 * `etlm leave` replaces the configuration with one that names no cluster. A second link keeps the
 * old one, in case this program has to start again before it has released the hook.
 */
static const char *spare_path(const struct invocation *invocation)
{
	return arena_printf(invocation->arena, "%s.leaving", invocation->config_path);
}

static void keep_spare(const struct invocation *invocation)
{
	unlink(spare_path(invocation));
	if (linkat(AT_FDCWD, invocation->config_path, AT_FDCWD, spare_path(invocation),
		   AT_SYMLINK_FOLLOW))
		log_line(LOG_WARNING, "cannot keep the configuration for a restart error=\"%m\"");
}

/* It keeps no record of how far it got: after a restart, each step finds its work done. */
static int serve_hook(struct invocation *invocation, const char *loaded_path, unsigned interval_ms)
{
	struct departure departure;
	struct liaison liaison;
	bool released;

	liaison_init(&liaison, &invocation->config, interval_ms);
	logger_start(LOG_INFO);
	liaison_await_termination(&liaison);
	if (loaded_path == invocation->config_path)
		keep_spare(invocation);
	departure = departure_run(invocation, loaded_path, &liaison);
	/* Whatever came of that: holding the instance longer would not save it. */
	released = liaison_release(&liaison);
	unlink(spare_path(invocation));
	logger_stop();
	invocation_print(invocation,
			 json_pack("{sb sb sb sb sb}", "enabled", true, "drained",
				   departure.drained, "stopped", departure.stopped, "left",
				   departure.left, "released", released),
			 print_result);
	return departure.stopped && departure.left && released ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int lifecycle_run(struct invocation *invocation)
{
	unsigned interval_ms =
		invocation_duration_ms(invocation, "interval", 50, 10000, DEFAULT_INTERVAL_MS);
	const char *path = invocation->config_path;
	char error[512];
	int status = config_load_for_service(&invocation->config, path, error, sizeof(error));

	if (status && access(spare_path(invocation), F_OK) == 0) {
		path = spare_path(invocation);
		status = config_load_for_service(&invocation->config, path, error, sizeof(error));
	}
	if (status)
		return invocation_fail_to_load(invocation, status, error);
	if (invocation->config.aws.enabled)
		return serve_hook(invocation, path, interval_ms);
	invocation_print(invocation, json_pack("{sb}", "enabled", false), print_result);
	return EXIT_SUCCESS;
}

const struct command lifecycle_command = {
	.name = "lifecycle",
	.summary = "on AWS, drain this node when Auto Scaling terminates it",
	.options = OPTIONS({ "interval", "TIME", "between two looks or tries; default: 5s" }),
	.details =
		"Waits until Auto Scaling means to terminate this instance. Then it runs\n"
		"\"etlm drain\", stops etlmd, runs \"etlm leave\" and completes the termination "
		"hook,\n"
		"with heartbeats meanwhile. etlm-lifecycle.service runs it; it is safe to "
		"restart.\n"
		"\nExamples:\n"
		"  journalctl -u etlm-lifecycle\n"
		"  etlm lifecycle --interval 2s --json\n"
		"\nExit codes:\n"
		"  0  the node has left and the hook is released, or AWS is not enabled\n"
		"  1  a step did not succeed, there is no hook, or the instance's id is unknown\n",
	.run = lifecycle_run,
};
