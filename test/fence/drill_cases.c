// SPDX-License-Identifier: Apache-2.0
/* What a drill finds by each way, and that it changes nothing. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fence/dog.h"
#include "fence/rig.h"
#include "fence/target.h"

static struct fence_job drill(unsigned way)
{
	return run_job(a, (struct fence_job){ .kind = FENCE_DRILL,
					      .tries = way,
					      .victim = b->self,
					      .handle = b->handle });
}

static void expect_pass(struct fence_job job, const char *method, const char *detail_part)
{
	expect_success(job);
	ck_assert_str_eq(job.method, method);
	ck_assert_msg(strstr(job.detail, detail_part), "%s", job.detail);
	ck_assert_int_eq(job.proof, PROOF_NONE);
}

START_TEST(reservation_needs_both_keys_and_only_reads)
{
	unsigned changes;

	boot(a, "");
	boot(b, "");
	expect_success(enrol(a));
	expect_success(enrol(b));
	changes = target[0].changes;
	expect_pass(drill(0), "reservation", "each disk is reserved");
	ck_assert(target_lets_write("sdb00"));

	target[0].reservation = RESERVED_FOR_NOBODY;
	expect_failure(drill(0), "does not have etlm's reservation");
	target[0].keys[1][0] = 0;
	expect_failure(drill(0), "lacks the node's key");
	target[0].keys[0][0] = 0;
	expect_failure(drill(0), "this node was fenced");
	ck_assert_uint_eq(target[0].changes, changes);
}
END_TEST

START_TEST(agent_is_asked_for_the_status_and_must_find_the_node_on)
{
	const char *program = PATH("%s/agent", a->root);
	char said[128];

	put_file(program, PATH("#!/bin/sh\ncd %s\necho $(cat) >said\nexit $(cat code)\n", a->root));
	ck_assert_int_eq(chmod(program, 0700), 0);
	boot(a, PATH("[fence]\nmethods = agent\n[agent]\nprogram = %s\nplug = vm-a\n", program));
	expect_failure(drill(0), "could not use this method when it mounted");

	snprintf(b->handle.plug, sizeof(b->handle.plug), "vm-b");
	put_file(PATH("%s/code", a->root), "0");
	expect_pass(drill(0), "agent", "finds plug vm-b, and it is on");
	file_read(PATH("%s/said", a->root), said, sizeof(said));
	ck_assert_str_eq(said, "action=status plug=vm-b port=vm-b port_as_ip=1");
	put_file(PATH("%s/code", a->root), "2");
	expect_failure(drill(0), "says that plug vm-b is off");
	put_file(PATH("%s/code", a->root), "1");
	expect_failure(drill(0), "action=status exited with 1");
	snprintf(b->handle.plug, sizeof(b->handle.plug), "vm-a");
	expect_failure(drill(0), "goes by this node's own name");
}
END_TEST

START_TEST(each_way_has_a_job_and_the_watchdog_stays_unarmed)
{
	boot(a, "[fence]\nmethods = reservation, watchdog\n");
	b->handle.watchdog_ms = 176000;
	ck_assert(drill(0).has_more);
	ck_assert(!drill(1).has_more);
	expect_pass(drill(1), "watchdog", "would wait 176 s");
	ck_assert(!dog.armed);
}
END_TEST

/* The mock allows dry runs only of i-0aaa, and logs any other call as a mistake. */
START_TEST(ec2_is_asked_for_a_dry_run_of_the_victim)
{
	const char *script = _i ? "Self=running DryRun=UnauthorizedOperation"
				: "Self=running DryRun=DryRunOperation";
	char url[64], calls[64] = "";
	FILE *output;
	int ends[2];
	pid_t mock;

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	mock = fork();
	if (!mock) {
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		_exit(execlp("python3", "python3", MOCK_PATH, script, NULL));
	}
	close(ends[1]);
	output = fdopen(ends[0], "r");
	ck_assert_int_eq(fscanf(output, "%63s%*c", url), 1);
	setenv("AWS_ACCESS_KEY_ID", "AKIAUSER", 1);
	setenv("AWS_SECRET_ACCESS_KEY", "user/secret+", 1);
	unsetenv("AWS_SESSION_TOKEN");
	boot(a, PATH("[fence]\nmethods = ec2\n[ec2]\nregion = eu-west-1\ninstance = i-0bbb\n"
		     "endpoint = %s\n",
		     url));
	snprintf(b->handle.instance, sizeof(b->handle.instance), "i-0aaa");
	if (_i)
		expect_failure(drill(0), "UnauthorizedOperation");
	else
		expect_pass(drill(0), "ec2", "a dry run of stopping i-0aaa is allowed");

	shutdown(ends[0], SHUT_WR);
	ck_assert_int_eq(fscanf(output, "%63[a-zA-Z ]", calls), 1);
	ck_assert_str_eq(calls, "Self DryRun ");
	fclose(output);
	ck_assert_int_eq(waitpid(mock, NULL, 0), mock);
}
END_TEST

TCase *drill_cases(void)
{
	TCase *tcase = rig_case("drill");

	tcase_add_test(tcase, reservation_needs_both_keys_and_only_reads);
	tcase_add_test(tcase, agent_is_asked_for_the_status_and_must_find_the_node_on);
	tcase_add_test(tcase, each_way_has_a_job_and_the_watchdog_stays_unarmed);
	tcase_add_loop_test(tcase, ec2_is_asked_for_a_dry_run_of_the_victim, 0, 2);
	return tcase;
}
