// SPDX-License-Identifier: Apache-2.0
/* mount.etlmfs: going into the background, and telling the caller how the mount went. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "daemon/journal.h"
#include "daemon/logger.h"
#include "fs/mount/attachment.h"
#include "fs/mount/host.h"
#include "fs/mount/life.h"

/* To the process that the caller waits for, until it has been told; else -1. */
static int to_parent = -1;

static int complain(const char *text, int exit_code)
{
	char line[LOG_LINE_BYTES];

	snprintf(line, sizeof(line), "%s", text);
	log_make_printable(line);
	fprintf(stderr, "mount.etlmfs: %s\n", line);
	return exit_code;
}

static bool tell_parent(const struct problem *problem)
{
	bool told = to_parent >= 0 && write(to_parent, problem, sizeof(*problem)) > 0;

	if (to_parent >= 0)
		close(to_parent);
	to_parent = -1;
	return told;
}

static void tell_mounted(void)
{
	tell_parent(&(struct problem){ 0 });
}

static pid_t child_pid;

static void pass_signal_on(int number)
{
	kill(child_pid, number);
}

static int await_child(int from_child)
{
	struct problem problem;

	signal(SIGINT, pass_signal_on);
	signal(SIGTERM, pass_signal_on);
	if (read(from_child, &problem, sizeof(problem)) != sizeof(problem))
		return complain("it ended before the volume was mounted; see its log",
				EXIT_MOUNT_FAILED);
	return problem.error ? complain(problem.text, EXIT_MOUNT_FAILED) : EXIT_SUCCESS;
}

/* Whatever the caller has open would stay so for as long as the mount, and its pipes not end. */
static void leave_caller(int log)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	setsid();
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	if (log >= 0 || !journal_take_stderr())
		dup2(log >= 0 ? log : nothing, STDERR_FILENO);
	close_range(STDERR_FILENO + 1, to_parent - 1, 0);
	close_range(to_parent + 1, ~0U, 0);
}

static int serve(struct mount_volume *volume, const struct mount_options *options)
{
	struct life_outcome outcome = { .exit_code = EXIT_MOUNT_FAILED };

	signal(SIGPIPE, SIG_IGN);
	mount_host_prepare_process();
	logger_start(volume->config.debug ? LOG_DEBUG : LOG_INFO);
	if (attachment_prepare(options->mount_point, &outcome.problem) &&
	    mount_volume_open(volume, options, &outcome.problem) && !chdir("/"))
		outcome = life_run(volume, options, tell_mounted);
	logger_stop();
	if (outcome.is_stuck)
		_exit(outcome.exit_code);
	if (outcome.problem.error && !tell_parent(&outcome.problem))
		complain(outcome.problem.text, 0);
	return outcome.exit_code;
}

static int launch(struct mount_volume *volume, const struct mount_options *options)
{
	int log = options->log ? open(options->log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)
			       : -1;
	int ends[2];

	if (options->log && log < 0)
		return complain(arena_printf(options->arena, "cannot open %s: %m", options->log),
				EXIT_MOUNT_USAGE);
	if (options->foreground) {
		if (log >= 0)
			dup2(log, STDERR_FILENO);
		return serve(volume, options);
	}
	if (pipe2(ends, O_CLOEXEC) || (child_pid = fork()) < 0)
		return complain(arena_printf(options->arena, "cannot start a process: %m"),
				EXIT_MOUNT_FAILED);
	if (child_pid) {
		close(ends[1]);
		return await_child(ends[0]);
	}
	to_parent = ends[1];
	leave_caller(log);
	return serve(volume, options);
}

static int run(const struct mount_options *options)
{
	/* A call that hangs in the device outlives the fencer, and may look at it. */
	static struct mount_volume volume;
	char error[512];
	int status;

	if (options->fake)
		return EXIT_SUCCESS;
	if (geteuid())
		return complain("only root can mount a volume", EXIT_MOUNT_USAGE);
	if (options->flags & MS_REMOUNT) {
		if (mount(NULL, options->mount_point, NULL, options->flags, NULL))
			return complain(arena_printf(options->arena, "cannot remount %s: %m",
						     options->mount_point),
					EXIT_MOUNT_FAILED);
		return EXIT_SUCCESS;
	}
	if (config_load_for_service(&volume.config, options->config, error, sizeof(error)))
		return complain(error, EXIT_MOUNT_USAGE);
	status = launch(&volume, options);
	config_fini(&volume.config);
	return status;
}

int main(int argc, char **argv)
{
	struct problem problem = { 0 };
	struct mount_options options;
	int status = mount_options_parse(&options, argc, argv, &problem)
			     ? run(&options)
			     : complain(problem.text, EXIT_MOUNT_USAGE);

	mount_options_fini(&options);
	return status;
}
