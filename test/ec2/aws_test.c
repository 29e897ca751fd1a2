// SPDX-License-Identifier: Apache-2.0
/*
 * A node's identity and `etlm lifecycle`, against the mock. The only programs on PATH are scripts
 * in the workspace, which note their calls in the same file as the mock.
 */
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/workspace.h"
#include "config/instance.h"
#include "ec2/mock.h"

#define TEXT(...) arena_printf(workspace.arena, __VA_ARGS__)
/* A later rule takes the place of an earlier one. */
#define TERMINATING "Target=Terminated Group=waiting Hooks=ours Heartbeat=ok Complete=ok "
#define AWAIT_HEARTBEATS(count)                                                                    \
	"until [ $(grep -o Heartbeat calls | wc -l) -ge " #count " ]; do sleep 0.05; done"
#define STOP_DAEMON                                                                                \
	"[ \"$*\" = 'stop etlmd.service' ] && printf 'stop ' >>calls && mv etlmd.sock stopped"
#define ALL_DONE "drained: yes; etlmd stopped: yes; left etcd: yes; hook released: yes\n"

static const char *url, *calls_path;
static struct config config;
static char error[512];
static int daemon_socket = -1;

/* Every configuration that enables AWS comes from here, with all its URLs at the mock. */
static void configure(const char *more)
{
	workspace_write(workspace.config_path,
			TEXT("[cluster]\nname = c\n[etcd]\nendpoints = 127.0.0.1:1\n"
			     "[daemon]\nsocket = %s/etlmd.sock\n"
			     "[ec2]\nmetadata_url = %s\nendpoint = %s\n"
			     "[aws]\nautoscaling_endpoint = %s\nenabled = yes\n%s",
			     workspace.folder, url, url, url, more));
}

static void install(const char *program, const char *body)
{
	const char *path = TEXT("%s/%s", workspace.folder, program);

	workspace_write(path,
			TEXT("#!/bin/sh\nPATH=/usr/bin:/bin\ncd %s\n%s\n", workspace.folder, body));
	ck_assert_int_eq(chmod(path, S_IRWXU), 0);
}

/* As the real one, its drain needs a whole configuration. */
static void install_etlm(const char *drain, const char *leave)
{
	install("etlm", TEXT("printf '%%s ' $3 >>calls\necho chatter\n"
			     "case \"$1 $3\" in\n"
			     "'--config drain') grep -q endpoints \"$2\" || exit 2; %s;;\n"
			     "'--config leave') [ \"$2\" = %s ] || exit 2; %s;;\n"
			     "*) exit 2;;\nesac",
			     drain, workspace.config_path, leave));
}

static void start(const char *script, const char *settings)
{
	url = mock_start(script, calls_path);
	configure(settings);
}

static void pretend_daemon(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/etlmd.sock", workspace.folder);
	daemon_socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	ck_assert_int_eq(bind(daemon_socket, (struct sockaddr *)&address, sizeof(address)), 0);
	ck_assert_int_eq(listen(daemon_socket, 8), 0);
}

static void setup(void)
{
	workspace_setup();
	calls_path = TEXT("%s/calls", workspace.folder);
	install_etlm("true", "true");
	install("systemctl", STOP_DAEMON);
}

static void teardown(void)
{
	if (daemon_socket >= 0)
		close(daemon_socket);
	config_fini(&config);
	mock_stop();
	workspace_teardown();
}

/* Those calls that are among @wanted, with each run of one word as that word alone. */
static const char *calls_of(const char *wanted)
{
	FILE *file = fopen(calls_path, "re");
	const char *calls = "", *last = "";
	char word[32];

	ck_assert_ptr_nonnull(file);
	while (fscanf(file, "%31s", word) == 1) {
		ck_assert_str_ne(word, "Unknown");
		if (!strstr(wanted, word) || strcmp(word, last) == 0)
			continue;
		last = TEXT("%s", word);
		calls = TEXT("%s%s%s", calls, *calls ? " " : "", word);
	}
	fclose(file);
	return calls;
}

static const char *steps(void)
{
	return calls_of("drain stop start leave Complete");
}

static struct outcome run_lifecycle(int exit_code, bool as_json)
{
	struct outcome outcome;

	setenv("PATH", workspace.folder, 1);
	outcome = ETLM("lifecycle", "--interval", "50ms", as_json ? "--json" : NULL);
	ck_assert_msg(outcome.exit_code == exit_code, "exit code %d:\n%.3000s", outcome.exit_code,
		      outcome.err);
	ck_assert_ptr_null(strstr(outcome.err, "secret"));
	return outcome;
}

static int load(bool for_service)
{
	config_fini(&config);
	return (for_service ? config_load_for_service : config_load)(&config, workspace.config_path,
								     error, sizeof(error));
}

START_TEST(node_is_named_after_its_instance)
{
	start("", "");
	/* A busy machine may outlast a command's patience. */
	while (load(_i))
		assert_contains(error, "no reply in time");
	ck_assert_str_eq(config.node, "i-0aaa");
	ck_assert_str_eq(config.fence.ec2.instance, "i-0aaa");
	ck_assert_str_eq(config.fence.agent.plug, "i-0aaa");
}
END_TEST

START_TEST(named_node_needs_its_instance_only_in_a_service)
{
	start("", "[node]\nname = n1\n");
	ck_assert_int_eq(load(false), 0);
	ck_assert_ptr_null(config.fence.ec2.instance);
	ck_assert_int_eq(load(true), 0);
	ck_assert_str_eq(config.node, "n1");
	ck_assert_str_eq(config.fence.ec2.instance, "i-0aaa");
}
END_TEST

START_TEST(instance_id_in_a_file_that_may_be_copied_is_refused)
{
	start("", "[ec2]\ninstance = i-0bbb\n");
	ck_assert_int_eq(load(true), -EINVAL);
	assert_contains(error, "[ec2] instance: remove it");
}
END_TEST

START_TEST(note_serves_for_the_rest_of_the_boot_only)
{
	start("", "");
	workspace_write(TEXT("%s/instance", workspace.folder), "i-0old " UUID "\n");
	ck_assert_int_eq(load(true), 0);
	ck_assert_str_eq(config.node, "i-0aaa");
	ck_assert_int_eq(instance_note(&config), 0);

	mock_stop();
	start("Id=hang", "");
	ck_assert_int_eq(load(false), 0);
	ck_assert_str_eq(config.node, "i-0aaa");
}
END_TEST

START_TEST(service_outwaits_a_slow_metadata_service)
{
	start("Id=hang,own", "");
	ck_assert_int_eq(load(true), 0);
	ck_assert_str_eq(config.node, "i-0aaa");
}
END_TEST

START_TEST(command_does_not_wait_for_a_silent_metadata_service)
{
	struct outcome outcome;

	start("Id=hang", "");
	outcome = ETLM("status");
	ck_assert_int_eq(outcome.exit_code, 1);
	assert_contains(outcome.err, "cannot learn this instance's id: metadata service: ");
	ck_assert_ptr_null(strstr(outcome.err, "waiting"));
}
END_TEST

START_TEST(daemon_never_falls_back_on_the_host_name)
{
	struct outcome outcome;

	start(_i ? "Id=html" : "Id=none", "");
	outcome = workspace_run(WORDS("etlmd", "--config", workspace.config_path));
	ck_assert_int_eq(outcome.exit_code, 1);
	assert_contains(outcome.err, _i ? "its reply is no id" : "HTTP 404");
}
END_TEST

START_TEST(without_aws_there_is_nothing_to_watch)
{
	struct outcome outcome;

	workspace_configure("127.0.0.1:1", 1000);
	outcome = ETLM("lifecycle", "--json");
	ck_assert_int_eq(outcome.exit_code, 0);
	ck_assert_str_eq(outcome.out, "{\n  \"enabled\": false\n}\n");
}
END_TEST

START_TEST(termination_drains_with_heartbeats_and_then_completes)
{
	struct outcome outcome;

	start(TERMINATING "Target=none,html,Standby,Warmed:Stopped,InService,InService,Terminated "
			  "Group=serving,waiting",
	      "");
	pretend_daemon();
	install_etlm(AWAIT_HEARTBEATS(3), "true");
	outcome = run_lifecycle(0, false);
	ck_assert_str_eq(outcome.out, ALL_DONE);
	ck_assert_str_eq(steps(), "drain stop drain leave Complete");
	/* The rehearsal comes in service, so no earlier state began the drain. */
	ck_assert_int_eq(strncmp(calls_of("Hooks drain"), "Hooks drain", 11), 0);
	assert_contains(outcome.err, "found the termination hook hook=stack/EtlmDrain-1");
}
END_TEST

START_TEST(throttling_and_expired_credentials_only_cost_time)
{
	struct outcome outcome;

	start(TERMINATING "Group=Throttling,html,waiting Hooks=ExpiredToken,ours "
			  "Heartbeat=Throttling,ExpiredToken,ok "
			  "Complete=Throttling,ExpiredToken,ResourceContention,ok",
	      "");
	install_etlm(AWAIT_HEARTBEATS(3), "true");
	outcome = run_lifecycle(0, false);
	assert_contains(outcome.err, "completed hook=");
	assert_contains(outcome.err, "CompleteLifecycleAction: ExpiredToken");
	ck_assert_ptr_null(strstr(outcome.err, "AuthFailure"));
	ck_assert_str_eq(steps(), "drain leave Complete");
}
END_TEST

START_TEST(completion_waits_until_the_action_has_begun)
{
	start(TERMINATING "Target=Warmed:Terminated Group=early "
			  "Complete=ValidationError,ValidationError,ok",
	      "");
	assert_contains(run_lifecycle(0, false).err, "completed hook=");
}
END_TEST

/* As after a restart that follows the completion. */
static const char *const finished[] = {
	TERMINATING "Group=past",
	TERMINATING "Group=retained",
	TERMINATING "Group=none",
	TERMINATING "Group=waiting,waiting,past Heartbeat=ValidationError Complete=ValidationError",
};

START_TEST(action_that_is_over_counts_as_released)
{
	struct outcome outcome;

	start(finished[_i], "");
	outcome = run_lifecycle(0, false);
	ck_assert_str_eq(outcome.out, ALL_DONE);
	ck_assert_ptr_null(strstr(outcome.err, "completed hook="));
}
END_TEST

START_TEST(failed_steps_are_repeated)
{
	start(TERMINATING, "");
	install_etlm("[ -e d ] || ! touch d", "[ -e l ] || { touch l; kill -9 $$; }");
	ck_assert_str_eq(run_lifecycle(0, false).out, ALL_DONE);
	ck_assert_str_eq(steps(), "drain leave Complete");
}
END_TEST

START_TEST(drain_that_cannot_finish_keeps_the_daemon_and_releases_the_hook)
{
	struct outcome outcome;

	start(TERMINATING, "drain_timeout = 500ms\n");
	pretend_daemon();
	install_etlm(_i ? "exec sleep 60" : "false", "true");
	outcome = run_lifecycle(1, true);
	ck_assert_str_eq(outcome.out, "{\n  \"enabled\": true,\n  \"drained\": false,\n"
				      "  \"stopped\": false,\n  \"left\": false,\n"
				      "  \"released\": true\n}\n");
	assert_contains(outcome.err, "peers will fence this node");
	ck_assert_str_eq(calls_of("stop leave Complete"), "Complete");
}
END_TEST

START_TEST(watcher_that_is_killed_at_any_step_starts_over)
{
	static const char *const crashes[] = { "drain", "stop", "leave" };
	static const char *const expected[] = { "drain stop drain leave Complete",
						"drain stop drain leave Complete",
						"drain stop drain leave drain leave Complete" };
	const char *crash =
		TEXT("[ -e crashed ] || ! grep -q %s calls || { touch crashed; kill -9 $PPID; }",
		     crashes[_i]);
	const char *argv[] = { "etlm", "--config", workspace.config_path, "lifecycle", NULL };
	posix_spawn_file_actions_t quiet;
	int status;
	pid_t pid;

	start(TERMINATING, "");
	pretend_daemon();
	install_etlm(crash, TEXT("sed -i /endpoints/d etlm.conf; %s", crash));
	install("systemctl", TEXT(STOP_DAEMON "; %s", crash));
	setenv("PATH", workspace.folder, 1);
	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	ck_assert(!posix_spawn(&pid, PROGRAMS_PATH "/etlm", &quiet, NULL, (char *const *)argv,
			       environ));
	posix_spawn_file_actions_destroy(&quiet);
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	ck_assert(WIFSIGNALED(status));
	ck_assert_str_eq(run_lifecycle(0, false).out, ALL_DONE);
	ck_assert_str_eq(steps(), expected[_i]);
	ck_assert(access(TEXT("%s.leaving", workspace.config_path), F_OK));
}
END_TEST

START_TEST(volume_mounted_again_gets_its_daemon_back_and_is_drained)
{
	start(TERMINATING, "");
	pretend_daemon();
	install_etlm("[ ! -e mounted ] || { [ -e etlmd.sock ] && rm mounted; }", "true");
	install("systemctl", "if [ \"$*\" = 'start etlmd.service' ]; then\n"
			     "printf 'start ' >>calls; mv stopped etlmd.sock; exit\nfi\n"
			     "grep -q stop calls || touch mounted\n" STOP_DAEMON);
	ck_assert_str_eq(run_lifecycle(0, false).out, ALL_DONE);
	ck_assert_str_eq(steps(), "drain stop drain start drain stop drain leave Complete");
}
END_TEST

START_TEST(hook_that_may_be_a_strangers_is_left_alone)
{
	start(_i ? TERMINATING "Hooks=two" : TERMINATING "Hooks=foreign", "");
	assert_contains(run_lifecycle(1, false).err, _i ? "set [aws] hook" : "no termination hook");
	ck_assert_str_eq(calls_of("drain leave Heartbeat Complete"), "drain leave");
}
END_TEST

START_TEST(real_commands_let_an_idle_node_go)
{
	start(TERMINATING, "");
	install("etlm", "PATH=$PWD exec " PROGRAMS_PATH "/etlm \"$@\"");
	assert_contains(run_lifecycle(0, false).err, "this node is drained");
	ck_assert_str_eq(steps(), "Complete");
}
END_TEST

START_TEST(named_hook_is_picked)
{
	start(TERMINATING "Hooks=two", "hook = stack/EtlmDrain-1\n");
	run_lifecycle(0, false);
	ck_assert_str_eq(steps(), "drain leave Complete");
}
END_TEST

START_TEST(policy_allows_just_the_actions_that_the_mock_knows)
{
	json_t *policy = json_load_file(POLICY_PATH, JSON_REJECT_DUPLICATES, NULL), *statement,
	       *name;
	const char *actions = "";
	size_t i, j;

	json_array_foreach(json_object_get(policy, "Statement"), i, statement) {
		json_array_foreach(json_object_get(statement, "Action"), j, name) {
			actions = TEXT("%s%s ", actions, json_string_value(name));
			ck_assert(strstr(json_string_value(name), ":Describe") ||
				  json_object_get(statement, "Condition"));
		}
	}
	json_decref(policy);
	ck_assert_str_eq(actions, "ec2:DescribeInstances ec2:DescribeVolumes ec2:StopInstances "
				  "ec2:DetachVolume autoscaling:DescribeAutoScalingInstances "
				  "autoscaling:DescribeLifecycleHooks "
				  "autoscaling:RecordLifecycleActionHeartbeat "
				  "autoscaling:CompleteLifecycleAction ");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("AWS");
	TCase *identity = tcase_create("identity"), *lifecycle = tcase_create("lifecycle");

	tcase_add_checked_fixture(identity, setup, teardown);
	tcase_add_loop_test(identity, node_is_named_after_its_instance, 0, 2);
	tcase_add_test(identity, named_node_needs_its_instance_only_in_a_service);
	tcase_add_test(identity, instance_id_in_a_file_that_may_be_copied_is_refused);
	tcase_add_test(identity, note_serves_for_the_rest_of_the_boot_only);
	tcase_add_test(identity, service_outwaits_a_slow_metadata_service);
	tcase_add_test(identity, command_does_not_wait_for_a_silent_metadata_service);
	tcase_add_loop_test(identity, daemon_never_falls_back_on_the_host_name, 0, 2);
	suite_add_tcase(suite, identity);

	tcase_add_checked_fixture(lifecycle, setup, teardown);
	tcase_add_test(lifecycle, without_aws_there_is_nothing_to_watch);
	tcase_add_test(lifecycle, termination_drains_with_heartbeats_and_then_completes);
	tcase_add_test(lifecycle, throttling_and_expired_credentials_only_cost_time);
	tcase_add_test(lifecycle, completion_waits_until_the_action_has_begun);
	tcase_add_loop_test(lifecycle, action_that_is_over_counts_as_released, 0,
			    ARRAY_SIZE(finished));
	tcase_add_test(lifecycle, failed_steps_are_repeated);
	tcase_add_loop_test(lifecycle,
			    drain_that_cannot_finish_keeps_the_daemon_and_releases_the_hook, 0, 2);
	tcase_add_loop_test(lifecycle, hook_that_may_be_a_strangers_is_left_alone, 0, 2);
	tcase_add_loop_test(lifecycle, watcher_that_is_killed_at_any_step_starts_over, 0, 3);
	tcase_add_test(lifecycle, volume_mounted_again_gets_its_daemon_back_and_is_drained);
	tcase_add_test(lifecycle, real_commands_let_an_idle_node_go);
	tcase_add_test(lifecycle, named_hook_is_picked);
	tcase_add_test(lifecycle, policy_allows_just_the_actions_that_the_mock_knows);
	suite_add_tcase(suite, lifecycle);
	return suite;
}
