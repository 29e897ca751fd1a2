// SPDX-License-Identifier: Apache-2.0
/* Starts the keeper's process and talks to it. */
#include "daemon/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/must.h"
#include "daemon/keeper_loop.h"
#include "daemon/reclaim.h"

struct keeper {
	pid_t pid;
	int socket;
	bool dead;
};

/* Whoever reads the daemon's output would otherwise wait for the keeper too. */
static void keeper_drop_descriptors(int socket)
{
	int null;

	ASSERT(dup2(socket, STDIN_FILENO) >= 0);
	closefrom(STDOUT_FILENO);
	null = open("/dev/null", O_WRONLY);
	ASSERT(null == STDOUT_FILENO && dup2(null, STDERR_FILENO) >= 0);
}

static _Noreturn void keeper_become(const struct config *config, unsigned limit_ms, int socket)
{
	prctl(PR_SET_NAME, "etlm-keeper");
	setsid();
	keeper_drop_descriptors(socket);
	/* If this fails, a keeper that may be paged out is still better than none. */
	reclaim_lock_memory();
	keeper_loop_run(config, limit_ms, STDIN_FILENO);
	_exit(EXIT_SUCCESS);
}

struct keeper *keeper_start(const struct config *config, unsigned limit_ms)
{
	struct keeper *keeper;
	int ends[2];
	pid_t pid;

	/* Unlike a pipe, a socket can be written without the risk of SIGPIPE. */
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
		return NULL;
	pid = fork();
	if (pid == 0)
		keeper_become(config, limit_ms, ends[1]);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return NULL;
	}
	keeper = must_calloc(1, sizeof(*keeper));
	*keeper = (struct keeper){ .pid = pid, .socket = ends[0] };
	return keeper;
}

void keeper_tell(struct keeper *keeper, int64_t lease)
{
	/* A full socket drops the message. The next renewal repeats it. */
	if (keeper->dead || send(keeper->socket, &lease, sizeof(lease), MSG_NOSIGNAL) >= 0 ||
	    (errno != EPIPE && errno != ECONNRESET))
		return;
	keeper->dead = true;
	waitpid(keeper->pid, NULL, WNOHANG);
	log_line(LOG_WARNING, "the lease keeper has died; until etlmd is next started, stopping it "
			      "under a mount may get this node fenced");
}

void keeper_stop(struct keeper *keeper)
{
	close(keeper->socket);
	free(keeper);
}
