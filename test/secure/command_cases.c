// SPDX-License-Identifier: Apache-2.0
/* The built etlm, against an etcd with all doors locked. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config/voters.h"
#include "daemon/voter_notes.h"
#include "secure/fixture.h"
#include "tool/client.h"

/* Its ASCII part, since etlm would escape the rest. */
#define PASSWORD_STEM "c0rrect-h0rse"

static void start_locked(size_t member_count)
{
	use_tls();
	pki_issue("client", (struct pki_order){ "ca", .common_name = "nobody" });
	use_password(ROLE_PASSWORD "\r\n");
	start_etcd(member_count, NULL);
	role_enforce(backend->cluster, "/shared/etlm/c/");
	workspace_write(workspace.config_path,
			arena_printf(arena,
				     "[cluster]\nname = c\n[node]\nname = n1\n"
				     "[etcd]\nendpoints = https://%s\ntimeout = 60s\n"
				     "ca = %s\ncert = %s\nkey = %s\n"
				     "user = %s\npassword_file = %s\n"
				     "prefix = /shared\ndiscover = yes\n"
				     "[daemon]\nsocket = %s\n",
				     member_address(0), credentials.ca, credentials.cert,
				     credentials.key, credentials.user, credentials.password_file,
				     workspace.socket_path));
}

static struct outcome discreet(struct outcome outcome)
{
	const char *all = arena_printf(arena, "%s%s", outcome.out, outcome.err);

	ck_assert_msg(!strstr(all, PASSWORD_STEM) && !strstr(all, "PRIVATE KEY"),
		      "a secret in:\n%s", all);
	return outcome;
}

static void expect_let_in(struct outcome outcome, const char *part)
{
	assert_contains(discreet(outcome).out, part);
	ck_assert_msg(!strstr(outcome.out, "denied") && !strstr(outcome.err, "denied"), "%s%s",
		      outcome.out, outcome.err);
}

static void expect_one_line_error(const char *part)
{
	struct outcome outcome = discreet(ETLM("init"));

	ck_assert_int_eq(outcome.exit_code, 1);
	assert_contains(outcome.err, part);
	ck_assert_str_eq(strchr(outcome.err, '\n'), "\n");
}

static void expect_wrong_password(const char *text)
{
	assert_contains(text, "no access to etcd: ");
	assert_contains(text, "authentication failed");
}

START_TEST(commands_work_under_the_role_and_show_no_secret)
{
	struct outcome outcome;
	const char *keys;

	start_locked(1);
	/* Left to itself, gRPC would now print every byte that it sends. */
	setenv("GRPC_TRACE", "all", 1);
	setenv("GRPC_VERBOSITY", "debug", 1);
	outcome = discreet(ETLM("init"));
	ck_assert_str_eq(outcome.err, "");
	ck_assert_int_eq(outcome.exit_code, 0);
	unsetenv("GRPC_TRACE");
	expect_let_in(ETLM("status", PATIENTLY), "leader");
	expect_let_in(ETLM("status", "--json", PATIENTLY), "\"leader\"");
	expect_let_in(ETLM("doctor", PATIENTLY), "etcd");
	ck_assert_int_eq(discreet(ETLM("fence", "history")).exit_code, 0);
	expect_let_in(ETLM("locks", "--json", "--patience", "30s"), "{");
	expect_let_in(ETLM("why", "--json", "--patience", "30s"), "{");

	credentials =
		(struct etcd_access){ credentials.ca, pki_cert("root"), .key = pki_key("root") };
	connect_to(member_address(0));
	keys = txn_run(txn_get(everything)).text;
	assert_contains(keys, "then([/shared" FORMAT_KEY "=");
	ck_assert_ptr_null(strstr(keys, PASSWORD_STEM));

	use_password(ROLE_PASSWORD "-mistyped");
	expect_one_line_error("authentication failed");
	expect_wrong_password(discreet(ETLM("status", "--json", PATIENTLY)).out);
	expect_wrong_password(discreet(ETLM("doctor", PATIENTLY)).out);
	expect_wrong_password(discreet(ETLM("fence", "history")).err);
	expect_wrong_password(discreet(ETLM("locks", "--patience", "30s")).err);
	pki_issue("ca", (struct pki_order){ 0 });
	expect_one_line_error("not trusted by the CA in");
}
END_TEST

START_TEST(status_is_had_from_discovered_members_too)
{
	const struct client_endpoint *endpoints;
	struct config config;
	struct client client;
	char error[BUFSIZ];

	start_locked(2);
	ck_assert_int_eq(config_load(&config, workspace.config_path, error, sizeof(error)), 0);
	ck_assert_int_eq(client_init(&client, &config, PATIENT_DEADLINE_MS), 0);
	ck_assert_uint_eq(client_status(&client, PATIENT_DEADLINE_MS, &endpoints), 2);
	for (size_t i = 0; i < 2; i++) {
		ck_assert_str_eq(endpoints[i].address, member_address(i));
		ck_assert_int_eq(endpoints[i].reply.status, 0);
		ck_assert_mem_eq(endpoints[i].reply.version, "3.", 2);
	}
	ck_assert(endpoints[0].reply.is_leader != endpoints[1].reply.is_leader);
	client_fini(&client);
	config_fini(&config);
}
END_TEST

START_TEST(noted_voters_serve_while_the_configured_one_is_down)
{
	struct voter_notes *notes;
	struct config config;
	struct client client;
	char error[BUFSIZ];

	start_etcd(3, NULL);
	workspace_write(workspace.config_path,
			arena_printf(arena,
				     "[cluster]\nname = c\n[etcd]\nendpoints = %s\ntimeout = 60s\n"
				     "plaintext = yes\ndiscover = yes\n[daemon]\nsocket = %s/s\n",
				     member_address(0), workspace.folder));
	ck_assert_int_eq(config_load(&config, workspace.config_path, error, sizeof(error)), 0);
	ck_assert_int_eq(client_init(&client, &config, PATIENT_DEADLINE_MS), 0);
	notes = voter_notes_open(&client.loop, &config, client.transport);
	uv_run(&client.loop, UV_RUN_NOWAIT);
	voter_notes_close(notes);
	client_fini(&client);

	etcd_cluster_kill(backend->cluster, 0);
	/* A call is refused while the others elect a leader. */
	for (unsigned tries = 0; ETLM("init").exit_code; tries++) {
		ck_assert_uint_lt(tries, 100);
		usleep(300000);
	}

	config.cluster[0] = 'd';
	voters_recall(&config);
	ck_assert_uint_eq(config.endpoint_count, 1);
	config.cluster[0] = 'c';
	voters_recall(&config);
	ck_assert_uint_eq(config.endpoint_count, 3);
	config_fini(&config);
}
END_TEST

/* As etcd 3.5.30 does for a user without the root role. */
START_TEST(member_that_keeps_its_status_to_itself_is_reachable)
{
	struct mock_etcd *mock = mock_etcd_start(backend->loop);
	pid_t server;

	mock->methods[MOCK_STATUS].error = "etcdserver: permission denied";
	workspace_write(workspace.config_path,
			arena_printf(arena,
				     "[cluster]\nname = c\n[etcd]\nendpoints = %s\ntimeout = 60s\n"
				     "[daemon]\nsocket = %s\n",
				     mock->address, workspace.socket_path));
	/* This process is about to wait for etlm. */
	server = fork();
	if (!server)
		_exit(uv_loop_fork(backend->loop) || uv_run(backend->loop, UV_RUN_DEFAULT));
	assert_contains(ETLM("status", "--json", PATIENTLY).out, "\"reachable\": true");
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
	mock_etcd_stop(mock);
}
END_TEST

void add_command_cases(TCase *tcase)
{
	tcase_add_test(tcase, commands_work_under_the_role_and_show_no_secret);
	tcase_add_test(tcase, noted_voters_serve_while_the_configured_one_is_down);
	tcase_add_test(tcase, status_is_had_from_discovered_members_too);
	tcase_add_test(tcase, member_that_keeps_its_status_to_itself_is_reachable);
}
