// SPDX-License-Identifier: Apache-2.0
#include "cli/cloud/departure.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "base/log.h"
#include "cli/inquiry.h"

struct step {
	const char *name;
	const char *const *argv;
	struct liaison *liaison;
	uint64_t deadline_ms;
};

/* Returns false once the step's time is up. */
static bool step_pass_time(const struct step *step)
{
	if (attempt_now_ms() >= step->deadline_ms)
		return false;
	liaison_ask_for_time(step->liaison);
	uv_sleep(ATTEMPT_TICK_MS);
	return true;
}

static int step_spawn(const struct step *step, pid_t *pid)
{
	posix_spawn_file_actions_t files;
	int error;

	posix_spawn_file_actions_init(&files);
	/* Standard output is for our own result. */
	posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
	error = posix_spawnp(pid, step->argv[0], &files, NULL, (char *const *)step->argv, environ);
	posix_spawn_file_actions_destroy(&files);
	return error;
}

static bool step_try(const struct step *step)
{
	pid_t pid, ended;
	int status, error = step_spawn(step, &pid);

	if (error) {
		log_line(LOG_ERROR, "cannot start step=%s error=\"%s\"", step->name,
			 strerror(error));
		return false;
	}
	while (!(ended = waitpid(pid, &status, WNOHANG))) {
		if (!step_pass_time(step)) {
			/* It is not waited for, since it may be stuck in the file system. */
			kill(pid, SIGKILL);
			return false;
		}
	}
	return ended == pid && status == 0;
}

static bool step_pause(const struct step *step)
{
	uint64_t end_ms = attempt_now_ms() + step->liaison->interval_ms;

	while (step_pass_time(step))
		if (attempt_now_ms() >= end_ms)
			return attempt_now_ms() < step->deadline_ms;
	return false;
}

static bool insist(struct liaison *liaison, unsigned timeout_ms, const char *name,
		   const char *const *argv)
{
	const struct step step = { name, argv, liaison, attempt_now_ms() + timeout_ms };

	log_line(LOG_INFO, "running step=%s", name);
	while (!step_try(&step)) {
		if (!step_pause(&step)) {
			log_line(LOG_ERROR, "giving up at [aws] drain_timeout step=%s", name);
			return false;
		}
	}
	return true;
}

static bool run_etlm(const struct config *config, struct liaison *liaison, const char *path,
		     const char *command)
{
	return insist(
		liaison, config->aws.timeout_ms, command,
		(const char *const[]){ program_invocation_name, "--config", path, command, NULL });
}

/* Through systemd, which would start again a daemon that was only sent a signal. */
static bool stop_daemon(const struct config *config, struct liaison *liaison)
{
	const char *why_not;

	return !inquiry_find_process(config->socket, &why_not) ||
	       insist(liaison, config->aws.timeout_ms, "stop",
		      (const char *const[]){ "systemctl", "stop", "etlmd.service", NULL });
}

struct departure departure_run(const struct invocation *invocation, const char *loaded_path,
			       struct liaison *liaison)
{
	const struct config *config = &invocation->config;
	struct departure departure = { .drained = run_etlm(config, liaison, loaded_path, "drain") };

	/* A mount needs its daemon and its etcd to the last: shutdown tries to unmount it again. */
	if (!departure.drained) {
		log_line(LOG_ERROR, "a volume may still be mounted; if it stays so, peers will "
				    "fence this node and replay its journal");
		return departure;
	}
	departure.stopped = stop_daemon(config, liaison);
	departure.left = run_etlm(config, liaison, invocation->config_path, "leave");
	return departure;
}
