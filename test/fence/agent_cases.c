// SPDX-License-Identifier: Apache-2.0
/* What a fence agent is told, and what its ends count as. */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "fence/rig.h"
#include "fence/target.h"

/* Machine a gets a shell script that runs in its root folder; b becomes a victim. */
static void install(const char *script, const char *methods, const char *settings)
{
	const char *program = PATH("%s/agent", a->root);

	put_file(program, PATH("#!/bin/sh\ncd %s\n%s\n", a->root, script));
	ck_assert_int_eq(chmod(program, 0700), 0);
	boot(a,
	     PATH("[fence]\nmethods = %s\n[agent]\nprogram = %s\n%s", methods, program, settings));
	snprintf(b->handle.plug, sizeof(b->handle.plug), "vm-b");
}

static const char *said(void)
{
	static char text[256];

	file_read(PATH("%s/said", a->root), text, sizeof(text));
	return text;
}

static bool sleeper_has_ended(void)
{
	char status[256];

	return !file_read(PATH("/proc/%s/stat", said()), status, sizeof(status)) ||
	       strstr(status, ") Z ");
}

START_TEST(parameters_arrive_on_standard_input_only)
{
	install("echo $# $(cat) >said", "agent", "plug = vm-a\noption.password = a secret\n");
	expect_success(enrol(a));
	ck_assert_str_eq(a->handle.plug, "vm-a");
	ck_assert_str_eq(said(),
			 "0 password=a secret action=monitor plug=vm-a port=vm-a port_as_ip=1");
	expect_proof(cut_off(a, b), PROOF_MACHINE);
	ck_assert_str_eq(said(), "0 password=a secret action=off plug=vm-b port=vm-b port_as_ip=1");
}
END_TEST

START_TEST(failure_is_retried_and_its_output_kept_secret)
{
	struct fence_job job;

	install("cat; printf x >>said; exit 2", "agent", "retries = 2\noption.password = hush\n");
	job = cut_off(a, b);
	expect_failure(job, "action=off exited with 2");
	ck_assert_ptr_null(strstr(job.detail, "hush"));
	ck_assert_str_eq(said(), "xxx");
}
END_TEST

START_TEST(agent_starts_with_default_signals)
{
	signal(SIGPIPE, SIG_IGN);
	install("kill -PIPE $$", "agent", "");
	expect_failure(cut_off(a, b), "died of signal 13");
}
END_TEST

START_TEST(broken_agent_shows_at_the_mount)
{
	install("exit 1", "agent", "");
	expect_failure(enrol(a), "action=monitor exited with 1");
	expect_success(resume(a));
	ck_assert_int_eq(remove(PATH("%s/agent", a->root)), 0);
	expect_failure(resume(a), "No such file");
}
END_TEST

START_TEST(deadline_ends_an_agent)
{
	install("sleep 60", "agent", "timeout = 100ms\n");
	expect_failure(cut_off(a, b), "killed at its deadline");
}
END_TEST

START_TEST(closing_kills_the_agents_children)
{
	install("sleep 60 & echo $! >said; wait", "agent", "");
	start_job(a, (struct fence_job){ .kind = FENCE_CUT_OFF, .handle = b->handle });
	AWAIT(*said());
	ck_assert(!sleeper_has_ended());
	stop_daemon(a);
	AWAIT(sleeper_has_ended());
}
END_TEST

START_TEST(own_power_is_never_cut)
{
	install("echo ran >said", "agent ec2",
		"plug = vm-b\n[ec2]\ninstance = i-1\nendpoint = http://127.0.0.1:1\n");
	expect_failure(cut_off(a, b), "agent: the victim goes by this node's own name");
	a->handle = (struct fence_handle){ .plug = "other" };
	expect_failure(cut_off(a, a), "agent: the victim goes by this node's own name");
	b->handle = (struct fence_handle){ .instance = "i-1" };
	expect_failure(cut_off(a, b), "ec2: the victim goes by this node's own name");
	ck_assert_str_eq(said(), "");
}
END_TEST

START_TEST(victim_without_a_plug_is_out_of_reach)
{
	install("echo ran >said", "agent", "");
	b->handle = (struct fence_handle){ .key = 1 };
	expect_failure(cut_off(a, b), "none of this node's [fence] methods");
	ck_assert_str_eq(said(), "");
}
END_TEST

START_TEST(powered_off_victim_loses_its_key)
{
	boot(b, "");
	expect_success(enrol(b));
	install("true", "agent reservation", "");
	expect_success(enrol(a));
	expect_proof(cut_off(a, b), PROOF_MACHINE);
	ck_assert(!target_lets_write("sdb00"));
}
END_TEST

START_TEST(job_is_one_try_of_one_way)
{
	boot(b, "");
	expect_success(enrol(b));
	install("printf x >>said; exit 2", "reservation agent", "retries = 1\n");
	target[0].down[0][0] = true;
	for (unsigned tries = 0; tries < 5; tries++) {
		struct fence_job job = try_cut_off(a, b, tries);

		ck_assert_uint_eq(strlen(said()), tries < 3 ? 0 : tries - 2);
		expect_failure(job, tries < 3 ? "reservation: " : "agent: ");
		ck_assert_uint_eq(job.tries, tries);
		ck_assert_int_eq(job.has_more, tries < 4);
	}
}
END_TEST

START_TEST(tries_that_cannot_work_are_skipped)
{
	struct fence_job job;

	install("true", "reservation agent", "");
	expect_success(enrol(a));
	b->handle.key = a->handle.key ^ 1;
	target[0].unsupported = true;
	job = try_cut_off(a, b, 0);
	ck_assert(job.has_more);
	expect_proof(try_cut_off(a, b, job.tries + 1), PROOF_MACHINE);
}
END_TEST

START_TEST(fenced_node_cuts_nobodys_power)
{
	boot(b, "");
	expect_success(enrol(b));
	install("cat >said", "reservation agent", "");
	expect_success(enrol(a));
	expect_proof(cut_off(b, a), PROOF_DISK);
	put_file(PATH("%s/said", a->root), "");
	expect_failure(cut_off(a, b), "must reboot");
	ck_assert_str_eq(said(), "");
}
END_TEST

TCase *agent_cases(void)
{
	TCase *tcase = rig_case("agent");

	tcase_add_test(tcase, parameters_arrive_on_standard_input_only);
	tcase_add_test(tcase, failure_is_retried_and_its_output_kept_secret);
	tcase_add_test(tcase, agent_starts_with_default_signals);
	tcase_add_test(tcase, broken_agent_shows_at_the_mount);
	tcase_add_test(tcase, deadline_ends_an_agent);
	tcase_add_test(tcase, closing_kills_the_agents_children);
	tcase_add_test(tcase, own_power_is_never_cut);
	tcase_add_test(tcase, victim_without_a_plug_is_out_of_reach);
	tcase_add_test(tcase, powered_off_victim_loses_its_key);
	tcase_add_test(tcase, job_is_one_try_of_one_way);
	tcase_add_test(tcase, tries_that_cannot_work_are_skipped);
	tcase_add_test(tcase, fenced_node_cuts_nobodys_power);
	return tcase;
}
