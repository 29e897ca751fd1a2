// SPDX-License-Identifier: Apache-2.0
/* EC2 fencing against mock_aws.py, which explains the scripts. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "aws/ec2_client.h"
#include "base/clock.h"
#include "base/must.h"
#include "ec2/mock.h"
#include "fence/ec2.h"
#include "support/suite.h"

#define PATIENT_MS 100000
#define VOLUME "vol-0ccc"
#define MAY_FENCE "Self=running DryRun=DryRunOperation"
#define CANNOT_STOP "Stop=UnsupportedOperation Instance=running "

static const char *url;
static struct ec2_options options;
static struct fence_job job;

static void start(const char *script)
{
	url = mock_start(script, NULL);
	options = (struct ec2_options){ .endpoint = url,
					.metadata_url = url,
					.deadline_ms = PATIENT_MS };
}

static void teardown(void)
{
	mock_stop();
	ck_assert_ptr_null(strstr(job.detail, "secret"));
}

static void cut_off(const char *volume)
{
	job = (struct fence_job){ .handle.instance = "i-0bbb" };
	ec2_cut_off(&options, volume, &job);
}

static void expect_failure(int error, const char *detail)
{
	ck_assert_int_eq(job.proof, PROOF_NONE);
	ck_assert_msg(strstr(job.detail, detail), "the detail is \"%s\"", job.detail);
	ck_assert_int_eq(job.error, error);
}

static void use_environment(const char *secret)
{
	setenv("AWS_ACCESS_KEY_ID", "AKIAUSER", 1);
	setenv("AWS_SECRET_ACCESS_KEY", secret, 1);
}

START_TEST(enrolment_learns_everything_from_the_metadata_service_and_ignores_proxies)
{
	start(MAY_FENCE);
	/* The mock would refuse the absolute URL that a proxy is sent. */
	setenv("http_proxy", url, 1);
	setenv("no_proxy", "", 1);
	setenv("NO_PROXY", "", 1);
	ec2_enrol(&options, &job);
	ck_assert_msg(!job.error, "%s", job.detail);
	ck_assert_str_eq(job.handle.instance, "i-0aaa");
	ck_assert_str_eq(mock_calls(), "Self DryRun");
}
END_TEST

START_TEST(without_a_metadata_service_enrolment_says_what_is_missing)
{
	start(MAY_FENCE);
	options.metadata_url = NULL;
	ec2_enrol(&options, &job);
	expect_failure(EINVAL, "set instance");
	options.instance = "i-0aaa&DryRun=false";
	ec2_enrol(&options, &job);
	expect_failure(EINVAL, "set instance");
	options.instance = "i-0aaa";
	ec2_enrol(&options, &job);
	expect_failure(EINVAL, "set region");
	options.region = "eu-west-1";
	ec2_enrol(&options, &job);
	expect_failure(ENOKEY, "AWS_ACCESS_KEY_ID");

	use_environment("user/secret+");
	job = (struct fence_job){ 0 };
	ec2_enrol(&options, &job);
	ck_assert_msg(!job.error, "%s", job.detail);
	ck_assert_str_eq(mock_calls(), "Self DryRun");
}
END_TEST

START_TEST(wrong_secret_in_the_environment_is_refused_despite_a_role)
{
	start(MAY_FENCE);
	use_environment("wrong-secret");
	ec2_enrol(&options, &job);
	expect_failure(EACCES, "DescribeInstances: AuthFailure");
}
END_TEST

static const struct {
	const char *script, *detail;
	int error;
} refused_enrolments[] = {
	{ "Self=running DryRun=UnauthorizedOperation", "StopInstances: Unauthorized", EACCES },
	{ "Self=InvalidInstanceID.NotFound", "InvalidInstanceID.NotFound", EACCES },
	{ "Self=html", "unreadable reply", EBADMSG },
	{ "Role=none", "HTTP 404 for meta-data/iam/", ENODATA },
};

START_TEST(node_that_could_not_fence_is_not_enrolled)
{
	start(refused_enrolments[_i].script);
	ec2_enrol(&options, &job);
	expect_failure(refused_enrolments[_i].error, refused_enrolments[_i].detail);
	ck_assert_str_eq(job.handle.instance, "");
}
END_TEST

/* The calls show that proof came no earlier than it should. */
static const struct {
	const char *script, *calls;
	enum fence_proof proof;
} proofs[] = {
	{ "Stop=stopping,stopped Instance=stopped,stopping,stopped",
	  "Stop Instance Instance Instance Instance Instance Stop Instance", PROOF_MACHINE },
	/* Descriptions left over from an earlier stop. */
	{ "Stop=stopping,stopping,stopped Instance=stopped",
	  "Stop Instance Instance Instance Stop Instance Stop Instance", PROOF_MACHINE },
	{ "Stop=IncorrectInstanceState Instance=stopped,terminated",
	  "Stop Instance Stop Instance Stop Instance Stop Instance", PROOF_MACHINE },
	{ "Stop=stranger,stopped Instance=truncated,huge,stranger,stopped",
	  "Stop Stop Instance Instance Instance Instance Instance Instance", PROOF_MACHINE },
	/* A Spot Instance that cannot be stopped, and that EC2 has taken back. */
	{ "Stop=UnsupportedOperation Instance=shutting-down,terminated",
	  "Stop Instance Stop Instance Stop Instance Stop Instance", PROOF_MACHINE },
	{ CANNOT_STOP "Detach=detaching Volume=detached,detaching,detached,absent",
	  "Stop Instance Detach Volume Volume Volume Volume Volume", PROOF_DISK },
	{ CANNOT_STOP "Detach=stranger,detaching Volume=hollow,stranger,absent",
	  "Stop Instance Detach Detach Volume Volume Volume Volume Volume", PROOF_DISK },
};

START_TEST(proof_takes_an_accepted_request_and_agreeing_answers)
{
	start(proofs[_i].script);
	cut_off(VOLUME);
	ck_assert_msg(!job.error, "%s", job.detail);
	ck_assert_int_eq(job.proof, proofs[_i].proof);
	ck_assert_str_eq(mock_calls(), proofs[_i].calls);
}
END_TEST

START_TEST(refused_requests_prove_nothing_whatever_the_descriptions_say)
{
	start(CANNOT_STOP "Instance=stopped Detach=InvalidAttachment.NotFound Volume=absent");
	cut_off(VOLUME);
	expect_failure(EACCES, "stopping i-0bbb: StopInstances: UnsupportedOperation; "
			       "detaching: DetachVolume: InvalidAttachment.NotFound");
}
END_TEST

START_TEST(stop_and_detachment_each_end_at_their_own_deadline)
{
	start("Stop=stopping Instance=stopping Detach=detaching Volume=busy");
	options.deadline_ms = 1500;
	cut_off(VOLUME);
	expect_failure(ETIMEDOUT, "; detaching: ");
}
END_TEST

START_TEST(throttled_call_backs_off)
{
	uint64_t began_ms;

	start("Stop=RequestLimitExceeded,RequestLimitExceeded,RequestLimitExceeded,Blocked");
	began_ms = clock_now_ms();
	cut_off(NULL);
	ck_assert_uint_ge(clock_now_ms() - began_ms, 1700);
	expect_failure(EACCES, "Blocked");
	ck_assert_str_eq(mock_calls(), "Stop Stop Stop Stop Instance");
}
END_TEST

START_TEST(hanging_call_is_repeated_within_the_deadline)
{
	start("Stop=hang,Blocked");
	options.deadline_ms = 9000;
	cut_off(NULL);
	expect_failure(EACCES, "Blocked");
}
END_TEST

/* It only makes the URL, and calls nothing. */
START_TEST(each_partition_has_its_own_domain)
{
	static const char *const regions[][2] = {
		{ "eu-west-1", "https://ec2.eu-west-1.amazonaws.com/" },
		{ "us-gov-west-1", "https://ec2.us-gov-west-1.amazonaws.com/" },
		{ "cn-north-1", "https://ec2.cn-north-1.amazonaws.com.cn/" },
		{ "eusc-de-east-1", "https://ec2.eusc-de-east-1.amazonaws.eu/" },
		{ "us-iso-east-1", "https://ec2.us-iso-east-1.c2s.ic.gov/" },
		{ "us-isob-east-1", "https://ec2.us-isob-east-1.sc2s.sgov.gov/" },
	};
	struct attempt attempt = { .arena = arena_new() };
	struct ec2_client client;

	use_environment("user/secret+");
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		ck_assert_int_eq(ec2_client_init(&client, &attempt, regions[i][0], NULL, NULL), 0);
		ck_assert_str_eq(client.url, regions[i][1]);
	}
	arena_free(attempt.arena);
}
END_TEST

static void *cut_off_in_thread(void *own_job)
{
	ec2_cut_off(&options, VOLUME, own_job);
	return NULL;
}

START_TEST(abandoning_ends_every_hanging_call)
{
	struct fence_job jobs[2];
	pthread_t threads[ARRAY_SIZE(jobs)];
	static atomic_bool abandoned;

	start("Stop=hang Detach=hang");
	options.abandoned = &abandoned;
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i] = (struct fence_job){ .handle.instance = "i-0bbb" };
		ck_assert(!pthread_create(&threads[i], NULL, cut_off_in_thread, &jobs[i]));
		mock_await_call();
	}
	abandoned = true;
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		pthread_join(threads[i], NULL);
		ck_assert(jobs[i].error == ETIMEDOUT && jobs[i].proof == PROOF_NONE);
	}
	ck_assert_str_eq(mock_calls(), "");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("EC2 fencing");
	TCase *tcase = tcase_create("ec2");

	tcase_add_checked_fixture(tcase, NULL, teardown);
	tcase_add_test(tcase,
		       enrolment_learns_everything_from_the_metadata_service_and_ignores_proxies);
	tcase_add_test(tcase, without_a_metadata_service_enrolment_says_what_is_missing);
	tcase_add_test(tcase, wrong_secret_in_the_environment_is_refused_despite_a_role);
	tcase_add_loop_test(tcase, node_that_could_not_fence_is_not_enrolled, 0,
			    ARRAY_SIZE(refused_enrolments));
	tcase_add_loop_test(tcase, proof_takes_an_accepted_request_and_agreeing_answers, 0,
			    ARRAY_SIZE(proofs));
	tcase_add_test(tcase, refused_requests_prove_nothing_whatever_the_descriptions_say);
	tcase_add_test(tcase, stop_and_detachment_each_end_at_their_own_deadline);
	tcase_add_test(tcase, throttled_call_backs_off);
	tcase_add_test(tcase, hanging_call_is_repeated_within_the_deadline);
	tcase_add_test(tcase, each_partition_has_its_own_domain);
	tcase_add_test(tcase, abandoning_ends_every_hanging_call);
	suite_add_tcase(suite, tcase);
	return suite;
}
