// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/program.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/must.h"

#define EXIT_NOT_RUN 127

/* posix_spawn() cannot ask for a signal at the parent's death. */
static _Noreturn void program_become(const struct program *program, const char *const *arguments,
				     const char *const *environment, pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
	    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
	    dup2(program->output_fd, STDOUT_FILENO) >= 0 &&
	    dup2(program->errors_fd, STDERR_FILENO) >= 0)
		execvpe(arguments[0], (char *const *)arguments, (char *const *)environment);
	_exit(EXIT_NOT_RUN);
}

bool program_start(struct setup *setup, struct program *program, const char *const *arguments)
{
	/* etcdctl would obey a proxy setting, and stop at an ETCDCTL_* that repeats an option. */
	const char *path = getenv("PATH");
	const char *const *environment =
		ARGUMENTS(path ? arena_printf(setup->arena, "PATH=%s", path) : NULL);
	pid_t parent = getpid(), pid;

	*program = (struct program){
		.name = arguments[0],
		.output_fd = memfd_create("output", MFD_CLOEXEC),
		.errors_fd = memfd_create("errors", MFD_CLOEXEC),
	};
	pid = program->output_fd < 0 || program->errors_fd < 0 ? -1 : fork();
	if (pid == 0)
		program_become(program, arguments, environment, parent);
	program->pidfd = pid < 0 ? -1 : pidfd_open(pid, 0);
	if (program->pidfd < 0)
		return setup_refuse(setup, "cannot run %s: %m", program->name);
	program->pid = pid;
	return true;
}

bool program_await(const struct program *program, unsigned patience_ms)
{
	struct pollfd ended = { .fd = program->pidfd, .events = POLLIN };

	return poll(&ended, 1, (int)patience_ms) > 0;
}

bool program_has_output(const struct program *program)
{
	return lseek(program->output_fd, 0, SEEK_CUR) > 0;
}

/* Without its last newlines. */
static char *take_text(struct arena *arena, int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char *text;

	ASSERT(size >= 0);
	text = arena_alloc(arena, (size_t)size + 1);
	ASSERT(pread(fd, text, (size_t)size, 0) == size);
	close(fd);
	while (size && text[size - 1] == '\n')
		text[--size] = '\0';
	return text;
}

bool program_finish(struct setup *setup, struct program *program, unsigned patience_ms)
{
	bool in_time = program_await(program, patience_ms);
	const char *last_line;
	int status;

	if (!in_time)
		kill(program->pid, SIGKILL);
	ASSERT(waitpid(program->pid, &status, 0) == program->pid);
	close(program->pidfd);
	program->pid = 0;
	program->output = take_text(setup->arena, program->output_fd);
	program->errors = take_text(setup->arena, program->errors_fd);
	if (!status)
		return true;
	if (!in_time)
		return setup_fail(setup, "%s did not finish in time", program->name);
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_RUN)
		return setup_refuse(setup, "cannot run %s; is it installed, and on PATH?",
				    program->name);
	if (!*program->errors)
		return setup_fail(setup, "%s failed, and did not say why", program->name);
	last_line = strrchr(program->errors, '\n');
	return setup_fail(setup, "%s", last_line ? last_line + 1 : program->errors);
}
