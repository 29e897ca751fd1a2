// SPDX-License-Identifier: Apache-2.0
#include "cli/peer.h"

#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/workspace.h"
#include "tool/inquiry.h"

#define PEERS 2
#define MAX_VOLUMES 4
#define POLL_US 10000

static struct {
	const char *config, *socket;
	pid_t pid;
} peers[1 + PEERS];

static const char *in_workspace(const char *name)
{
	return arena_printf(workspace.arena, "%s/%s", workspace.folder, name);
}

void agent_will(const char *command)
{
	workspace_write(in_workspace("will.new"), command);
	ck_assert_int_eq(rename(in_workspace("will.new"), in_workspace("will")), 0);
}

const char *agent_calls(void)
{
	FILE *file = fopen(in_workspace("calls"), "re");
	char *calls = arena_alloc(workspace.arena, BUFSIZ);

	if (file) {
		calls[fread(calls, 1, BUFSIZ - 1, file)] = '\0';
		fclose(file);
	}
	return calls;
}

struct etcd_cluster *peers_setup(void)
{
	struct etcd_cluster *etcd = real_etcd_start(1);
	const char *agent = in_workspace("agent");

	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE));
	workspace_write(agent, arena_printf(workspace.arena,
					    "#!/bin/sh\ncd %s\ninput=$(cat)\n"
					    "case $input in action=monitor*) exit; esac\n"
					    "echo $input >>calls\n. ./will\n",
					    workspace.folder));
	ck_assert_int_eq(chmod(agent, 0700), 0);
	agent_will("exit 0");

	peers[1].config = workspace.config_path;
	peers[1].socket = workspace.socket_path;
	peers[2].config = in_workspace("n2.conf");
	peers[2].socket = in_workspace("n2/etlmd.sock");
	for (unsigned number = 1; number <= PEERS; number++)
		workspace_write(peers[number].config,
				arena_printf(workspace.arena,
					     "[cluster]\nname = c\n[node]\nname = n%u\n"
					     "[etcd]\nendpoints = %s\ntimeout = %ums\n"
					     "[daemon]\nsocket = %s\n[fence]\nmethods = agent\n"
					     "[agent]\nprogram = %s\nretries = 0\n",
					     number, etcd_cluster_endpoints(etcd)[0],
					     REAL_ETCD_TIMEOUT_MS, peers[number].socket, agent));
	return etcd;
}

void peer_signal(unsigned number, int signal_number)
{
	int status;

	ck_assert_int_gt(peers[number].pid, 0);
	ck_assert_int_eq(kill(peers[number].pid, signal_number), 0);
	if (signal_number != SIGKILL)
		return;
	ck_assert_int_gt(waitpid(peers[number].pid, &status, 0), 0);
	peers[number].pid = 0;
	ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, "n%u had crashed",
		      number);
}

void peers_stop(void)
{
	for (unsigned number = 1; number <= PEERS; number++)
		if (peers[number].pid)
			peer_signal(number, SIGKILL);
}

/* Check's timeout bounds the wait. */
void peer_await(unsigned number, const char *part)
{
	for (bool found = false; !found; usleep(POLL_US)) {
		struct inquiry inquiry;
		const char *why_not;
		json_t *status;
		char *text;

		ck_assert_msg(!waitpid(peers[number].pid, NULL, WNOHANG), "n%u has ended", number);
		inquiry_start(&inquiry, peers[number].socket, REAL_ETCD_TIMEOUT_MS);
		status = inquiry_finish(&inquiry, &why_not);
		text = json_dumps(status, 0);
		found = text && strstr(workspace_compact(text), part);
		free(text);
		json_decref(status);
	}
}

void peer_launch(unsigned number, const char *boot, const char *const *volumes)
{
	const char *argv[3 + MAX_VOLUMES + 1] = { DAEMON_PATH, peers[number].config, boot };

	for (size_t i = 0; volumes[i]; i++)
		argv[3 + i] = volumes[i];
	ck_assert_int_eq(
		posix_spawn(&peers[number].pid, argv[0], NULL, NULL, (char *const *)argv, environ),
		0);
}

void peer_start(unsigned number, const char *boot, const char *const *volumes)
{
	peer_launch(number, boot, volumes);
	peer_await(number, "'registered':true");
	for (; *volumes; volumes++)
		peer_await(number,
			   arena_printf(workspace.arena,
					"'name':'%s','state':'mounted','problem':null", *volumes));
}
