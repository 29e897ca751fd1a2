// SPDX-License-Identifier: Apache-2.0
/* Fencing by a ClusterLabs agent, which reads "name=value" lines on its standard input. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/must.h"
#include "fence/outcome.h"
#include "fence/way.h"

#define DYING_MS 500
#define STATUS_OFF 2

/* A file in memory, since a pipe would block on an agent that does not read. */
static int write_input(const struct agent_config *agent, const char *action, const char *plug)
{
	int fd = memfd_create("fence-agent-input", MFD_CLOEXEC), error;
	bool written = true;

	if (fd < 0)
		return -errno;
	for (size_t i = 0; i < agent->option_count && written; i++)
		written = dprintf(fd, "%s\n", agent->options[i]) > 0;
	/*
	 * An agent for one machine's own controller, such as IPMI's, ignores the plug unless it is
	 * told to take it for the address. It would power off whatever "ip" names, and report
	 * success.
	 */
	if (written &&
	    dprintf(fd, "action=%s\nplug=%s\nport=%s\nport_as_ip=1\n", action, plug, plug) > 0 &&
	    lseek(fd, 0, SEEK_SET) == 0)
		return fd;
	error = errno;
	close(fd);
	return -error;
}

/* Returns the agent's process id, which is its group's too, or a negative errno. */
static pid_t spawn(const char *program, int input)
{
	/* Some agents take a translated "running" for "off". */
	static char *const environment[] = {
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C",
		NULL
	};
	char *const arguments[] = { (char *)program, NULL };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	pid_t pid;
	int error;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&files);
	/* Its output is dropped because agents echo their parameters, passwords included. */
	ASSERT(!posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) &&
	       !posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) &&
	       !posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO) &&
	       !posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1));
	error = posix_spawn(&pid, program, &files, &attributes, arguments, environment);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return error ? -error : pid;
}

/* Returns the wait status, or a negative errno once the agent's group has been killed. */
static int await_exit(const struct task *task, pid_t pid)
{
	uint64_t deadline_ms =
		clock_now_ms() + task->config->fence.limits[FENCE_BY_AGENT].timeout_ms;
	int fd = pidfd_open(pid, 0);
	int status = fd < 0 ? -errno : wait_readable(fd, deadline_ms, task->closing);

	if (status) {
		kill(-pid, SIGKILL);
		/* One that is stuck in the kernel is left as a zombie rather than waited for. */
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, DYING_MS);
		waitpid(pid, NULL, WNOHANG);
	} else if (waitpid(pid, &status, 0) < 0) {
		status = -errno;
	}
	if (fd >= 0)
		close(fd);
	return status;
}

/* Returns as await_exit(), and fails the job unless that is 0. */
static int run_agent(struct task *task, const char *action, const char *plug)
{
	const struct agent_config *agent = &task->config->fence.agent;
	int input = write_input(agent, action, plug), status;
	pid_t pid = input < 0 ? input : spawn(agent->program, input);

	if (input >= 0)
		close(input);
	status = pid < 0 ? pid : await_exit(task, pid);
	if (status < 0)
		job_fail(&task->job, -status, "%s action=%s: %s", agent->program, action,
			 status == -ETIMEDOUT ? "killed at its deadline" : strerror(-status));
	else if (WIFSIGNALED(status))
		job_fail(&task->job, EIO, "%s action=%s died of signal %d", agent->program, action,
			 WTERMSIG(status));
	else if (status)
		job_fail(&task->job, EIO, "%s action=%s exited with %d", agent->program, action,
			 WEXITSTATUS(status));
	return status;
}

static void enrol(struct task *task)
{
	const struct agent_config *agent = &task->config->fence.agent;

	if (access(agent->program, X_OK))
		job_fail(&task->job, errno, "%s: %m", agent->program);
	else if (task->job.resumed || run_agent(task, "monitor", agent->plug) == 0)
		memcpy(task->job.handle.plug, agent->plug, sizeof(agent->plug));
}

static void cut_off(struct task *task)
{
	if (run_agent(task, "off", task->job.handle.plug) == 0)
		task->job.proof = PROOF_MACHINE;
}

/* An agent that takes a running machine for off would report a fence and do nothing. */
static void drill(struct task *task)
{
	struct fence_job *job = &task->job;
	int status = run_agent(task, "status", job->handle.plug);

	if (status == 0)
		job_pass(job, "the agent finds plug %s, and it is on", job->handle.plug);
	else if (status == W_EXITCODE(STATUS_OFF, 0))
		job_fail(job, EIO,
			 "the agent says that plug %s is off; if the node is running, mend its "
			 "[agent] plug or this node's options",
			 job->handle.plug);
}

static bool reaches(const struct fence_handle *victim)
{
	return victim->plug[0];
}

static bool confuses(const struct fence_handle *a, const struct fence_handle *b)
{
	return strcmp(a->plug, b->plug) == 0;
}

const struct way way_agent = {
	.enrol = enrol,
	.cut_off = cut_off,
	.drill = drill,
	.reaches = reaches,
	.confuses = confuses,
};
