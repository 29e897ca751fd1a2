// SPDX-License-Identifier: Apache-2.0
#include "cli/cloud/departure.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "tool/inquiry.h"

#define COMMAND(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define ETLM(config_path, ...)                                                                     \
	COMMAND(program_invocation_name, "--config", config_path, __VA_ARGS__)
/* systemd would start again a daemon that was only sent a signal. */
#define SYSTEMCTL(verb) COMMAND("systemctl", verb, "etlmd.service")
/* Well within the 30 s for which a stopped daemon's lease is kept. */
#define CHECK_TIMEOUT "10s"

struct step {
	const char *name;
	const char *const *argv;
	struct liaison *liaison;
	uint64_t deadline_ms;
};

/* Returns false once the step's time is up. */
static bool step_pass_time(const struct step *step)
{
	if (clock_now_ms() >= step->deadline_ms)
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
	uint64_t end_ms = clock_now_ms() + step->liaison->interval_ms;

	while (step_pass_time(step))
		if (clock_now_ms() >= end_ms)
			return clock_now_ms() < step->deadline_ms;
	return false;
}

static struct step step_begin(const struct config *config, struct liaison *liaison,
			      const char *name, const char *const *argv)
{
	log_line(LOG_INFO, "running step=%s", name);
	return (struct step){ name, argv, liaison, clock_now_ms() + config->aws.timeout_ms };
}

static bool insist(const struct config *config, struct liaison *liaison, const char *name,
		   const char *const *argv)
{
	const struct step step = step_begin(config, liaison, name, argv);

	while (!step_try(&step)) {
		if (!step_pause(&step)) {
			log_line(LOG_ERROR, "giving up at [aws] drain_timeout step=%s", name);
			return false;
		}
	}
	return true;
}

/* Without a daemon, a drain succeeds only if nothing is mounted. */
static bool is_still_drained(const struct config *config, struct liaison *liaison, const char *path)
{
	const char *const *argv = ETLM(path, "drain", "--timeout", CHECK_TIMEOUT);
	const struct step step = step_begin(config, liaison, "check", argv);

	return step_try(&step);
}

static struct departure drain_and_stop(const struct config *config, struct liaison *liaison,
				       const char *path)
{
	uint64_t deadline_ms = clock_now_ms() + config->aws.timeout_ms;
	const char *why_not;

	while (insist(config, liaison, "drain", ETLM(path, "drain"))) {
		if (!inquiry_find_process(config->socket, &why_not))
			return (struct departure){ .drained = true, .stopped = true };
		if (!insist(config, liaison, "stop", SYSTEMCTL("stop")))
			return (struct departure){ .drained = true };
		if (is_still_drained(config, liaison, path))
			return (struct departure){ .drained = true, .stopped = true };
		/* Something, such as an automount, has mounted a volume again. */
		if (!insist(config, liaison, "start", SYSTEMCTL("start")) ||
		    clock_now_ms() >= deadline_ms)
			break;
	}
	return (struct departure){ 0 };
}

struct departure departure_run(const struct invocation *invocation, const char *loaded_path,
			       struct liaison *liaison)
{
	const struct config *config = &invocation->config;
	struct departure departure = drain_and_stop(config, liaison, loaded_path);

	/* A mount needs its daemon and its etcd to the last: shutdown tries to unmount it again. */
	if (departure.drained)
		departure.left =
			insist(config, liaison, "leave", ETLM(invocation->config_path, "leave"));
	else
		log_line(LOG_ERROR, "a volume may still be mounted; if it stays so, peers will "
				    "fence this node and replay its journal");
	return departure;
}
