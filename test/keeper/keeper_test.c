// SPDX-License-Identifier: Apache-2.0
/* The keeper against a real etcd. Check's timeout ends a wait for what never comes. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/must.h"
#include "daemon/keeper_loop.h"
#include "support/etcd_cluster.h"
#include "support/mock_etcd.h"
#include "support/suite.h"
#include "transport/client.h"

/* Above the daemon's, to leave room for a busy machine. */
#define TTL_S 3
#define NO_LIMIT_MS 600000
#define PAUSE_MS 20

struct parent {
	pid_t pid, keeper;
	int socket;
};

static char folder[] = P_tmpdir "/etlm-keeper-XXXXXX";
static const char *tally_path;
static pid_t keepers[KEEPER_MAX_ORPHANS + 1];
static size_t keeper_count;

static void setup(void)
{
	/* Orphaned keepers become ours to wait for. */
	ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	ck_assert_ptr_nonnull(mkdtemp(folder));
	client_setup(grpc_backend_new(1, PATIENT_DEADLINE_MS));
	tally_path = arena_printf(arena, "%s/socket.keepers", folder);
}

static void teardown(void)
{
	for (size_t i = 0; i < keeper_count; i++) {
		if (waitpid(keepers[i], NULL, WNOHANG) == 0)
			kill(keepers[i], SIGKILL);
	}
	unlink(tally_path);
	rmdir(folder);
	client_teardown();
}

static const char *first_line(const char *path)
{
	char *line = arena_alloc(arena, BUFSIZ);
	FILE *file = fopen(path, "re");

	ck_assert_ptr_nonnull(file);
	ck_assert_ptr_nonnull(fgets(line, BUFSIZ, file));
	fclose(file);
	return line;
}

/* Returns how many lines the parent has logged. */
static unsigned tell(const struct parent *parent, int64_t lease)
{
	unsigned char logged;

	ck_assert_int_eq(write(parent->socket, &lease, sizeof(lease)), sizeof(lease));
	ck_assert_int_eq(read(parent->socket, &logged, 1), 1);
	return logged;
}

/* @second is another endpoint, or NULL. */
static struct parent parent_start_at(unsigned limit_ms, const char *first, const char *second)
{
	const char *argv[] = { PARENT_PATH,
			       arena_printf(arena, "%u", limit_ms),
			       arena_printf(arena, "%s/socket", folder),
			       first,
			       second,
			       NULL };
	posix_spawn_file_actions_t actions;
	struct parent parent;
	int ends[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	ck_assert(!posix_spawn(&parent.pid, argv[0], &actions, NULL, (char *const *)argv, environ));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	parent.socket = ends[0];
	tell(&parent, 0);
	parent.keeper = strtol(first_line(arena_printf(arena, "/proc/%d/task/%d/children",
						       parent.pid, parent.pid)),
			       NULL, 10);
	ck_assert_int_gt(parent.keeper, 0);
	keepers[keeper_count++] = parent.keeper;
	return parent;
}

static struct parent parent_start(unsigned limit_ms, const char *second)
{
	return parent_start_at(limit_ms, etcd_cluster_endpoints(backend->cluster)[0], second);
}

static void parent_kill(const struct parent *parent)
{
	char byte;

	ck_assert_int_eq(kill(parent->pid, SIGKILL), 0);
	ck_assert_int_eq(waitpid(parent->pid, NULL, 0), parent->pid);
	/* The keeper does not hold the parent's output open. */
	ck_assert_int_eq(read(parent->socket, &byte, 1), 0);
	close(parent->socket);
}

static void expect_clean_exit(pid_t pid)
{
	int status;

	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	ck_assert_int_eq(status, 0);
}

static int64_t put_leased(const char *key, int64_t ttl_s)
{
	struct etcd_txn *txn = txn_put(key, "");

	txn->then.first->lease = lease_grant(ttl_s).lease;
	expect_txn(txn, "then(.)");
	return txn->then.first->lease;
}

static bool exists(const char *key)
{
	return strcmp(txn_run(txn_get(etcd_key(key))).text, "then([])") != 0;
}

static void await_expiry(const char *key)
{
	while (exists(key))
		backend->pass_time(backend, PAUSE_MS);
}

/* By etcd's own clock: the member outlives a later and longer lease that nobody renews. */
static void expect_member_kept(void)
{
	put_leased("witness", TTL_S + 1);
	await_expiry("witness");
	ck_assert(exists("member"));
}

START_TEST(lease_outlives_a_killed_daemon_and_polite_signals_until_it_is_revoked)
{
	struct parent parent = parent_start(NO_LIMIT_MS, NULL);
	int64_t lease = put_leased("member", TTL_S);

	tell(&parent, lease);
	parent_kill(&parent);
	expect_member_kept();
	ck_assert_str_eq(first_line(arena_printf(arena, "/proc/%d/comm", parent.keeper)),
			 "etlm-keeper\n");
	ck_assert_int_eq(getsid(parent.keeper), parent.keeper);
	kill(parent.keeper, SIGHUP);
	kill(parent.keeper, SIGINT);
	kill(parent.keeper, SIGTERM);
	ck_assert_int_eq(lease_revoke(lease).status, 0);
	expect_clean_exit(parent.keeper);
}
END_TEST

START_TEST(lease_outlives_a_stopped_daemon_and_a_frozen_member)
{
	struct etcd_cluster *frozen = etcd_cluster_new(1);
	struct parent parent;

	etcd_cluster_pause(frozen, 0);
	parent = parent_start(NO_LIMIT_MS, etcd_cluster_endpoints(frozen)[0]);
	tell(&parent, put_leased("member", TTL_S));
	kill(parent.pid, SIGSTOP);
	expect_member_kept();
	parent_kill(&parent);
	etcd_cluster_free(frozen);
}
END_TEST

START_TEST(lease_is_kept_through_a_member_that_no_configuration_names)
{
	char *url = arena_printf(arena, "http://%s", etcd_cluster_endpoints(backend->cluster)[0]);
	struct mock_etcd *named = mock_etcd_start(backend->loop);
	struct parent parent;

	mock_etcd_add_member(named, url, false);
	named->methods[MOCK_RENEW].hangs = true;
	parent = parent_start_at(NO_LIMIT_MS, named->address, NULL);
	while (!named->methods[MOCK_MEMBERS].calls)
		backend->step(backend);
	tell(&parent, put_leased("member", TTL_S));
	parent_kill(&parent);
	expect_member_kept();
	mock_etcd_stop(named);
}
END_TEST

START_TEST(lease_is_kept_where_a_handshake_outlasts_the_first_deadline)
{
	struct mock_etcd *slow = mock_etcd_start(backend->loop);
	struct parent parent;

	slow->greeting_ms = 600;
	parent = parent_start_at(NO_LIMIT_MS, slow->address, NULL);
	tell(&parent, 1);
	parent_kill(&parent);
	while (!slow->methods[MOCK_RENEW].calls) {
		ck_assert_uint_le(slow->connection_count, 6);
		backend->step(backend);
	}
	mock_etcd_stop(slow);
}
END_TEST

START_TEST(keeper_gives_up_at_its_limit_and_serves_a_daemon_that_returns)
{
	struct parent parent = parent_start(1000, NULL);
	int64_t lease;

	tell(&parent, put_leased("member", 2));
	await_expiry("member");

	lease = lease_grant(NO_LIMIT_MS / 1000).lease;
	ck_assert_uint_eq(tell(&parent, lease), 0);
	parent_kill(&parent);
	expect_clean_exit(parent.keeper);
	ck_assert_int_eq(access(tally_path, F_OK), 0);
}
END_TEST

START_TEST(lease_zero_leaves_nothing_to_keep)
{
	struct parent parent = parent_start(NO_LIMIT_MS, NULL);

	tell(&parent, put_leased("member", 2));
	tell(&parent, 0);
	await_expiry("member");
	close(parent.socket);
	expect_clean_exit(parent.pid);
	expect_clean_exit(parent.keeper);
}
END_TEST

START_TEST(crash_loop_leaves_only_the_latest_keepers)
{
	int64_t lease = lease_grant(NO_LIMIT_MS / 1000).lease;

	for (off_t crashes = 1; crashes <= KEEPER_MAX_ORPHANS + 1; crashes++) {
		struct parent parent = parent_start(NO_LIMIT_MS, NULL);
		struct stat tally;

		tell(&parent, lease);
		parent_kill(&parent);
		while (stat(tally_path, &tally) || tally.st_size < crashes)
			backend->pass_time(backend, PAUSE_MS);
	}
	expect_clean_exit(keepers[0]);
	for (size_t i = 1; i < keeper_count; i++)
		ck_assert_int_eq(waitpid(keepers[i], NULL, WNOHANG), 0);
}
END_TEST

START_TEST(daemon_outlives_a_stopped_then_dead_keeper_and_says_so_once)
{
	struct parent parent = parent_start(NO_LIMIT_MS, NULL);

	kill(parent.keeper, SIGSTOP);
	/* More than the socket holds. */
	for (int i = 0; i < 1000; i++)
		ck_assert_uint_eq(tell(&parent, 1), 0);
	kill(parent.keeper, SIGKILL);
	while (!tell(&parent, 1))
		backend->pass_time(backend, PAUSE_MS);
	ck_assert_uint_eq(tell(&parent, 1), 1);
	close(parent.socket);
	expect_clean_exit(parent.pid);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("lease keeper");
	TCase *tcase = tcase_create("keeper");

	tcase_add_checked_fixture(tcase, setup, teardown);
	tcase_add_test(tcase,
		       lease_outlives_a_killed_daemon_and_polite_signals_until_it_is_revoked);
	tcase_add_test(tcase, lease_outlives_a_stopped_daemon_and_a_frozen_member);
	tcase_add_test(tcase, lease_is_kept_through_a_member_that_no_configuration_names);
	tcase_add_test(tcase, lease_is_kept_where_a_handshake_outlasts_the_first_deadline);
	tcase_add_test(tcase, keeper_gives_up_at_its_limit_and_serves_a_daemon_that_returns);
	tcase_add_test(tcase, lease_zero_leaves_nothing_to_keep);
	tcase_add_test(tcase, crash_loop_leaves_only_the_latest_keepers);
	tcase_add_test(tcase, daemon_outlives_a_stopped_then_dead_keeper_and_says_so_once);
	suite_add_tcase(suite, tcase);
	return suite;
}
