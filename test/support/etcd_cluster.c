// SPDX-License-Identifier: Apache-2.0
#include "support/etcd_cluster.h"

#include <check.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/must.h"
#include "etcd/grpc_transport.h"

#define MAX_MEMBERS 5
#define MAX_ARGS 32
#define AWAIT_LIMIT_MS 60000
#define AWAIT_PAUSE_MS 20

struct etcd_cluster {
	struct arena *arena;
	struct etcd_cluster_options options;
	char *folder;
	size_t count, founder_count;
	const char *endpoints[MAX_MEMBERS], *peers[MAX_MEMBERS];
	const char *initial_cluster;
	size_t quota_bytes;	 /* 0 for etcd's default */
	pid_t pids[MAX_MEMBERS]; /* 0 while down */
	int sockets[2 * MAX_MEMBERS];
	size_t socket_count;
};

/* A bound socket keeps the port from strangers. etcd, which also reuses addresses, can listen. */
static const char *reserve_port(struct etcd_cluster *cluster)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	ck_assert_int_eq(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), 0);
	ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, size), 0);
	ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&address, &size), 0);
	cluster->sockets[cluster->socket_count++] = fd;
	return arena_printf(cluster->arena, "127.0.0.1:%u", ntohs(address.sin_port));
}

/* With an empty environment, so that no ETCD_* or proxy setting reaches the program. */
static pid_t spawn(struct etcd_cluster *cluster, const char *const *argv, int input)
{
	const char *cache = getenv("ETLM_CACHE");
	const char *path = arena_printf(cluster->arena, "%s/etcd/usr/bin/%s",
					cache && *cache ? cache : "/var/cache/etlm-lab", argv[0]);
	const char *log = arena_printf(cluster->arena, "%s/%s.log", cluster->folder, argv[0]);
	posix_spawn_file_actions_t actions;
	pid_t pid;
	int error;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log,
					 O_WRONLY | O_CREAT | O_APPEND, 0600);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	error = posix_spawn(&pid, path, &actions, NULL, (char *const *)argv, (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	ck_assert_msg(!error, "cannot run %s: %s; run tools/setup", path, strerror(error));
	return pid;
}

/* Both lists end in NULL. */
static void add_args(const char *argv[MAX_ARGS], const char *const *args)
{
	size_t count = 0;

	while (argv[count])
		count++;
	while (args && *args) {
		ck_assert_uint_lt(count + 1, MAX_ARGS);
		argv[count++] = *args++;
	}
}

static const char *client_url(struct etcd_cluster *cluster, size_t member)
{
	return arena_printf(cluster->arena, "%s://%s",
			    cluster->options.access.ca ? "https" : "http",
			    cluster->endpoints[member]);
}

void etcd_cluster_start(struct etcd_cluster *cluster, size_t member)
{
	struct arena *arena = cluster->arena;
	const char *argv[MAX_ARGS] = {
		"etcd",
		arena_printf(arena, "--name=m%zu", member),
		arena_printf(arena, "--data-dir=%s/m%zu", cluster->folder, member),
		arena_printf(arena, "--listen-client-urls=%s", client_url(cluster, member)),
		arena_printf(arena, "--advertise-client-urls=%s", client_url(cluster, member)),
		arena_printf(arena, "--listen-peer-urls=http://%s", cluster->peers[member]),
		arena_printf(arena, "--initial-advertise-peer-urls=http://%s",
			     cluster->peers[member]),
		arena_printf(arena, "--initial-cluster=%s", cluster->initial_cluster),
		arena_printf(arena, "--initial-cluster-state=%s",
			     member < cluster->founder_count ? "new" : "existing"),
		arena_printf(arena, "--quota-backend-bytes=%zu", cluster->quota_bytes),
		/* A slow disk must not cost a leader. */
		"--unsafe-no-fsync",
	};

	add_args(argv, cluster->options.flags);
	ck_assert_int_eq(cluster->pids[member], 0);
	cluster->pids[member] = spawn(cluster, argv, STDIN_FILENO);
}

static void signal_and_wait(struct etcd_cluster *cluster, size_t member, int signal)
{
	pid_t pid = cluster->pids[member];

	ck_assert_int_gt(pid, 0);
	ck_assert_int_eq(kill(pid, signal), 0);
	ck_assert_int_eq(waitpid(pid, NULL, signal == SIGSTOP ? WUNTRACED : 0), pid);
}

void etcd_cluster_kill(struct etcd_cluster *cluster, size_t member)
{
	signal_and_wait(cluster, member, SIGKILL);
	cluster->pids[member] = 0;
}

void etcd_cluster_pause(struct etcd_cluster *cluster, size_t member)
{
	signal_and_wait(cluster, member, SIGSTOP);
}

static void note_status(void *status, const struct etcd_reply *reply)
{
	*(int *)status = reply->status == -EINVAL ? 0 : reply->status;
}

void etcd_cluster_await(struct etcd_cluster *cluster, size_t member)
{
	struct etcd_grpc_options options = { &cluster->endpoints[member], 1, 1000,
					     &cluster->options.access };
	struct etcd_txn *read = etcd_txn_new(cluster->arena);
	struct etcd_transport *transport;
	uint64_t limit_ms;
	uv_loop_t loop;
	int status;

	ck_assert_int_eq(uv_loop_init(&loop), 0);
	limit_ms = uv_now(&loop) + AWAIT_LIMIT_MS;
	transport = etcd_grpc_open(&loop, &options);
	etcd_get(&read->then, etcd_key("ready"));
	do {
		uv_sleep(AWAIT_PAUSE_MS);
		status = 1;
		if (member < cluster->founder_count)
			transport->txn(transport, read, note_status, &status);
		else
			transport->status(transport, note_status, &status);
		while (status > 0)
			uv_run(&loop, UV_RUN_ONCE);
	} while (status && uv_now(&loop) < limit_ms);
	ck_assert_msg(!status, "etcd did not come up; see %s/etcd.log", cluster->folder);
	transport->close(transport);
	uv_run(&loop, UV_RUN_DEFAULT);
	ck_assert_int_eq(uv_loop_close(&loop), 0);
}

void etcd_cluster_set_quota(struct etcd_cluster *cluster, size_t bytes)
{
	cluster->quota_bytes = bytes;
	for (size_t i = 0; i < cluster->count; i++) {
		etcd_cluster_kill(cluster, i);
		etcd_cluster_start(cluster, i);
		etcd_cluster_await(cluster, i);
	}
}

void etcd_cluster_ctl(struct etcd_cluster *cluster, const char *const *args, const void *input,
		      size_t input_size)
{
	const struct etcd_access *access = &cluster->options.access;
	const char *argv[MAX_ARGS] = { "etcdctl", "--endpoints", client_url(cluster, 0) };
	FILE *file = tmpfile();
	int status;

	if (access->ca)
		add_args(argv, (const char *[]){ "--cacert", access->ca, "--cert", access->cert,
						 "--key", access->key, NULL });
	add_args(argv, args);
	ck_assert_ptr_nonnull(file);
	if (input)
		ck_assert_int_eq(pwrite(fileno(file), input, input_size, 0), (ssize_t)input_size);
	ck_assert_int_gt(waitpid(spawn(cluster, argv, fileno(file)), &status, 0), 0);
	fclose(file);
	ck_assert_msg(!status, "etcdctl failed; see %s/etcdctl.log", cluster->folder);
}

const char *const *etcd_cluster_endpoints(const struct etcd_cluster *cluster)
{
	return cluster->endpoints;
}

static size_t plan_member(struct etcd_cluster *cluster)
{
	size_t member = cluster->count++;

	ck_assert_uint_lt(member, MAX_MEMBERS);
	cluster->endpoints[member] = reserve_port(cluster);
	cluster->peers[member] = reserve_port(cluster);
	cluster->initial_cluster =
		arena_printf(cluster->arena, "%s%sm%zu=http://%s", cluster->initial_cluster,
			     member ? "," : "", member, cluster->peers[member]);
	return member;
}

static bool log_has(struct etcd_cluster *cluster, const char *text)
{
	FILE *log = fopen(arena_printf(cluster->arena, "%s/etcd.log", cluster->folder), "re");
	char line[BUFSIZ];
	bool found = false;

	ck_assert_ptr_nonnull(log);
	while (!found && fgets(line, sizeof(line), log))
		found = strstr(line, text);
	fclose(log);
	return found;
}

size_t etcd_cluster_add_learner(struct etcd_cluster *cluster)
{
	size_t member = plan_member(cluster);
	const char *args[] = {
		"member",
		"add",
		"--learner",
		arena_printf(cluster->arena, "m%zu", member),
		arena_printf(cluster->arena, "--peer-urls=http://%s", cluster->peers[member]),
		NULL,
	};

	/* A member that joins before this exits at once. Check's timeout bounds the wait. */
	while (!log_has(cluster, "set the initial cluster version") &&
	       !log_has(cluster, "set initial cluster version"))
		uv_sleep(AWAIT_PAUSE_MS);
	etcd_cluster_ctl(cluster, args, NULL, 0);
	etcd_cluster_start(cluster, member);
	etcd_cluster_await(cluster, member);
	return member;
}

struct etcd_cluster *etcd_cluster_new(size_t member_count)
{
	return etcd_cluster_new_with(member_count, &(struct etcd_cluster_options){ 0 });
}

struct etcd_cluster *etcd_cluster_new_with(size_t member_count,
					   const struct etcd_cluster_options *options)
{
	struct arena *arena = arena_new();
	struct etcd_cluster *cluster = arena_alloc(arena, sizeof(*cluster));

	cluster->arena = arena;
	cluster->options = *options;
	cluster->founder_count = member_count;
	cluster->folder = arena_printf(arena, "%s/etlm-etcd-XXXXXX", P_tmpdir);
	ck_assert_ptr_nonnull(mkdtemp(cluster->folder));
	cluster->initial_cluster = "";
	for (size_t i = 0; i < member_count; i++)
		plan_member(cluster);
	for (size_t i = 0; i < member_count; i++)
		etcd_cluster_start(cluster, i);
	for (size_t i = 0; i < member_count; i++)
		etcd_cluster_await(cluster, i);
	return cluster;
}

static int remove_entry(const char *path, const struct stat *stat, int type, struct FTW *where)
{
	(void)stat;
	(void)type;
	(void)where;
	return remove(path);
}

static void remove_tree(const char *path)
{
	ck_assert_int_eq(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static const char *snapshot_path(struct etcd_cluster *cluster)
{
	return arena_printf(cluster->arena, "%s/snapshot", cluster->folder);
}

void etcd_cluster_take_snapshot(struct etcd_cluster *cluster)
{
	etcd_cluster_ctl(cluster,
			 (const char *[]){ "snapshot", "save", snapshot_path(cluster), NULL }, NULL,
			 0);
}

void etcd_cluster_restore_snapshot(struct etcd_cluster *cluster)
{
	struct arena *arena = cluster->arena;

	for (size_t i = 0; i < cluster->count; i++) {
		const char *data = arena_printf(arena, "%s/m%zu", cluster->folder, i);
		const char *args[] = {
			"snapshot",
			"restore",
			snapshot_path(cluster),
			arena_printf(arena, "--name=m%zu", i),
			arena_printf(arena, "--data-dir=%s", data),
			arena_printf(arena, "--initial-advertise-peer-urls=http://%s",
				     cluster->peers[i]),
			arena_printf(arena, "--initial-cluster=%s", cluster->initial_cluster),
			NULL,
		};

		etcd_cluster_kill(cluster, i);
		remove_tree(data);
		etcd_cluster_ctl(cluster, args, NULL, 0);
	}
	for (size_t i = 0; i < cluster->count; i++)
		etcd_cluster_start(cluster, i);
	for (size_t i = 0; i < cluster->count; i++)
		etcd_cluster_await(cluster, i);
}

void etcd_cluster_free(struct etcd_cluster *cluster)
{
	for (size_t i = 0; i < cluster->count; i++) {
		if (cluster->pids[i])
			etcd_cluster_kill(cluster, i);
	}
	for (size_t i = 0; i < cluster->socket_count; i++)
		close(cluster->sockets[i]);
	remove_tree(cluster->folder);
	arena_free(cluster->arena);
}
