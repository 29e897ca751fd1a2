// SPDX-License-Identifier: Apache-2.0
#include <sys/stat.h>
#include <unistd.h>

#include "secure/fixture.h"

#define PAUSE_MS 50

enum token_kind { SIMPLE, JWT, TOKEN_KINDS };

static const char *jwt_flag(const char *ttl)
{
	pki_issue("jwt", (struct pki_order){ 0 });
	return arena_printf(arena, "--auth-token=jwt,priv-key=%s,sign-method=ES256,ttl=%s",
			    pki_key("jwt"), ttl);
}

static void start_with_role(const char *flag)
{
	use_password(ROLE_PASSWORD);
	start_etcd(1, flag);
	role_enforce(backend->cluster, GRANTED);
}

/* This ends the user's simple tokens, and raises the revision that a JWT is tied to. */
static void set_password(const char *password)
{
	etcd_cluster_ctl(backend->cluster,
			 WORDS(AS_ROOT, "user", "passwd", "--interactive=false", ROLE_USER),
			 password, strlen(password));
}

START_TEST(each_kind_of_call_renews_a_stale_token_unseen_and_is_applied_once)
{
	struct answer *answers[3];
	struct watcher *watcher;
	int64_t lease;

	start_with_role(_i == JWT ? jwt_flag("5m") : NULL);
	put("k1", "");

	set_password(ROLE_PASSWORD);
	watcher = watcher_start(granted, 1);
	ck_assert_str_eq(watcher_await(watcher, 1), "k1=@2");

	set_password(ROLE_PASSWORD);
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		answers[i] = txn_start(txn_put("k2", ""));
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		ck_assert_str_eq(answer_await(answers[i]).text, "then(.)");
	ck_assert_str_eq(watcher_await(watcher, 4), "k1=@2 k2=@3 k2=@4 k2=@5");

	set_password(ROLE_PASSWORD);
	lease = lease_grant(600).lease;
	ck_assert_int_eq(lease_renew(lease).ttl_s, 600);
	ck_assert_int_eq(store_compact(store_status().revision).status, 0);

	restart_member(0);
	watcher_await_end(watcher);
	expect_txn(txn_get(granted), "then([k1=@2 k2=@5])");
	ck_assert_int_eq(lease_renew(lease).ttl_s, 600);
	ck_assert_int_eq(lease_revoke(lease).status, 0);

	expect_txn(txn_put(OUTSIDE, ""), "EINVAL");
	watcher = watcher_start(everything, 5);
	watcher_await_end(watcher);
	ck_assert_int_eq(watcher->status, -EINVAL);
	ck_assert_str_eq(warnings, "");
}
END_TEST

START_TEST(renewal_gets_a_token_from_an_etcd_that_insists)
{
	struct mock_etcd *mock;

	use_password(ROLE_PASSWORD);
	mock = start_mock();
	mock->methods[MOCK_RENEW].checks_token = true;
	ck_assert_int_eq(lease_renew(1).status, 0);
	ck_assert_int_eq(lease_renew(1).status, 0);
	mock->token = "second";
	ck_assert_int_eq(lease_renew(1).status, 0);
	ck_assert_uint_eq(mock->methods[MOCK_LOGIN].calls, 2);

	/* Once another call has brought a new token, the old one is not even tried. */
	mock->token = "third";
	mock->methods[MOCK_TXN].checks_token = true;
	ck_assert_int_eq(txn_run(etcd_txn_new(arena)).status, 0);
	mock->methods[MOCK_RENEW].calls = 0;
	ck_assert_int_eq(lease_renew(1).status, 0);
	ck_assert_uint_eq(mock->methods[MOCK_RENEW].calls, 1);
}
END_TEST

/* Those that keep Status for root look the certificate's name up, if a call has no token. */
START_TEST(unknown_name_in_the_certificate_is_a_reason_to_log_in)
{
	struct mock_etcd *mock;

	use_password(ROLE_PASSWORD);
	mock = start_mock();
	mock->methods[MOCK_STATUS].error = "etcdserver: user name not found";
	ck_assert_str_eq(store_status().text, "EINVAL");
	ck_assert_uint_eq(mock->methods[MOCK_STATUS].calls, 2);
}
END_TEST

START_TEST(login_that_hangs_holds_up_no_renewal_and_leaves_no_write_in_doubt)
{
	struct mock_etcd *mock;

	use_password(ROLE_PASSWORD);
	mock = start_mock();
	mock->methods[MOCK_LOGIN].hangs = true;
	do
		ck_assert_int_eq(lease_renew(1).status, 0);
	while (!mock->methods[MOCK_LOGIN].calls);
	ck_assert_int_eq(lease_renew(1).status, 0);

	etcd_grpc_set_deadline(backend->transport, PAUSE_MS);
	expect_failure(-EAGAIN, "no reply in time to the login");
	ck_assert_uint_eq(mock->methods[MOCK_TXN].calls, 0);
}
END_TEST

START_TEST(write_is_sent_again_only_for_its_token_and_only_so_often)
{
	static const struct {
		const char *error;
		int status;
		unsigned calls;
	} cases[] = {
		{ "etcdserver: invalid auth token", -EAGAIN, 3 },
		{ "etcdserver: revision of auth store is old", -EAGAIN, 3 },
		{ "auth: revision in header is old", -EAGAIN, 3 },
		{ "etcdserver: permission denied", -EINVAL, 1 },
		{ "etcdserver: request timed out", -ETIMEDOUT, 1 },
		{ "a proxy says: etcdserver: invalid auth token", -ETIMEDOUT, 1 },
	};
	struct mock_etcd *mock;

	use_password(ROLE_PASSWORD);
	mock = start_mock();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		mock->methods[MOCK_TXN].error = cases[i].error;
		mock->methods[MOCK_TXN].calls = 0;
		expect_failure(cases[i].status, cases[i].error);
		ck_assert_uint_eq(mock->methods[MOCK_TXN].calls, cases[i].calls);
	}
}
END_TEST

START_TEST(token_that_fits_no_header_is_not_used)
{
	const char *tokens[] = { "", "a\r\nb", "\xc3\xa9", filler(5000) };
	struct mock_etcd *mock;

	use_password(ROLE_PASSWORD);
	mock = start_mock();
	for (size_t i = 0; i < ARRAY_SIZE(tokens); i++) {
		mock->token = tokens[i];
		expect_failure(-EAGAIN, "the token is not etcd's");
	}
}
END_TEST

void add_login_cases(TCase *tcase)
{
	tcase_add_loop_test(tcase,
			    each_kind_of_call_renews_a_stale_token_unseen_and_is_applied_once, 0,
			    TOKEN_KINDS);
	tcase_add_test(tcase, renewal_gets_a_token_from_an_etcd_that_insists);
	tcase_add_test(tcase, unknown_name_in_the_certificate_is_a_reason_to_log_in);
	tcase_add_test(tcase, login_that_hangs_holds_up_no_renewal_and_leaves_no_write_in_doubt);
	tcase_add_test(tcase, write_is_sent_again_only_for_its_token_and_only_so_often);
	tcase_add_test(tcase, token_that_fits_no_header_is_not_used);
}

static void expect_password_file(const char *text, int status, const char *part)
{
	if (text)
		use_password(text);
	connect_to(member_address(0));
	if (status)
		assert_contains(expect_failure(status, part), credentials.password_file);
	else
		put(GRANTED, "");
}

START_TEST(password_file_works_as_people_save_it_or_names_the_cause)
{
	start_with_role(NULL);
	expect_password_file(ROLE_PASSWORD "\n", 0, NULL);
	expect_password_file("\xef\xbb\xbf" ROLE_PASSWORD "\r\n\r\n", 0, NULL);
	expect_password_file(ROLE_PASSWORD " \n", -EINVAL, "where blanks count");
	expect_password_file(ROLE_PASSWORD "x", -EINVAL, "authentication failed");
	expect_password_file(ROLE_USER "\n" ROLE_PASSWORD, -EAGAIN, "more than one line");
	expect_password_file("\xef\xbb\xbf\r\n", -EAGAIN, "empty");
	expect_password_file(filler(1025), -EAGAIN, "longer than 1024 bytes");

	use_password("p");
	ck_assert_int_eq(truncate(credentials.password_file, 2), 0);
	expect_password_file(NULL, -EAGAIN, "UTF-16");
	use_password(ROLE_PASSWORD);
	ck_assert_int_eq(chmod(credentials.password_file, 0644), 0);
	expect_password_file(NULL, -EAGAIN, "open to every user");
	ck_assert_int_eq(unlink(credentials.password_file), 0);
	expect_password_file(NULL, -EAGAIN, "No such file");

	credentials = (struct etcd_access){ 0 };
	connect_to(member_address(0));
	expect_failure(-EINVAL, "set [etcd] user and password_file");
}
END_TEST

START_TEST(changed_password_stalls_writes_but_not_the_lease_until_the_file_follows)
{
	int64_t lease;

	start_with_role(NULL);
	lease = lease_grant(600).lease;
	set_password("newer");
	expect_failure(-EINVAL, "authentication failed");
	ck_assert_int_eq(lease_renew(lease).ttl_s, 600);
	use_password("newer");
	while (txn_run(txn_put(GRANTED, "")).status)
		backend->pass_time(backend, PAUSE_MS);
	expect_txn(txn_get(granted), "then([k=@2])");
}
END_TEST

START_TEST(refused_password_is_not_tried_for_each_call)
{
	const unsigned calls = 200;
	struct mock_etcd *mock;

	use_password(ROLE_PASSWORD);
	mock = start_mock();
	mock->methods[MOCK_LOGIN].error = "etcdserver: authentication failed";
	for (unsigned i = 0; i < calls; i++)
		expect_failure(-EINVAL, "(user etlm, password in ");
	/* More would take longer than the test may. */
	ck_assert_uint_lt(mock->methods[MOCK_LOGIN].calls, 20);
}
END_TEST

START_TEST(authentication_may_be_turned_on_and_off_under_a_client)
{
	use_password(ROLE_PASSWORD);
	start_etcd(1, NULL);
	put(GRANTED, "1");
	role_enforce(backend->cluster, GRANTED);
	put(GRANTED, "2");
	expect_txn(txn_put(OUTSIDE, ""), "EINVAL");
	CTL(AS_ROOT, "auth", "disable");
	put(OUTSIDE, "");
}
END_TEST

START_TEST(expired_jwt_is_replaced)
{
	start_with_role(jwt_flag("2s"));
	ck_assert_int_eq(txn_persist(txn_put(GRANTED, "1")).status, 0);
	backend->pass_time(backend, 3100);
	put(GRANTED, "2");
}
END_TEST

/* The restored etcd waits for its log to reach the index in the old token. */
START_TEST(token_from_before_a_restore_is_replaced)
{
	use_tls();
	start_with_role(NULL);
	etcd_cluster_take_snapshot(backend->cluster);
	for (int i = 0; i < 200; i++)
		put(GRANTED, "");
	connect_to(member_address(0));
	put(GRANTED, "");
	etcd_cluster_restore_snapshot(backend->cluster);
	etcd_grpc_set_deadline(backend->transport, 500);
	ck_assert_str_eq(txn_persist(txn_get(granted)).text, "then([])");
}
END_TEST

START_TEST(upkeep_that_the_role_may_not_do_is_refused_and_told_once)
{
	struct mock_etcd *mock;

	use_password(ROLE_PASSWORD);
	mock = start_mock();
	mock->methods[MOCK_STATUS].checks_token = true;
	mock->methods[MOCK_STATUS].error = "etcdserver: permission denied";
	mock->methods[MOCK_COMPACT].error = "etcdserver: permission denied";
	ck_assert_str_eq(store_status().text, "EINVAL");
	ck_assert_str_eq(store_compact(1).text, "EINVAL");
	ck_assert_uint_eq(mock->methods[MOCK_COMPACT].calls, 1);
	ck_assert_uint_eq(mock->methods[MOCK_LOGIN].calls, 1);
	assert_contains(warnings, "--auto-compaction-retention");
	ck_assert_str_eq(strchr(warnings, '\n'), "\n");
}
END_TEST

void add_shared_login_cases(TCase *tcase)
{
	tcase_add_test(tcase, password_file_works_as_people_save_it_or_names_the_cause);
	tcase_add_test(tcase,
		       changed_password_stalls_writes_but_not_the_lease_until_the_file_follows);
	tcase_add_test(tcase, refused_password_is_not_tried_for_each_call);
	tcase_add_test(tcase, authentication_may_be_turned_on_and_off_under_a_client);
	tcase_add_test(tcase, expired_jwt_is_replaced);
	tcase_add_test(tcase, token_from_before_a_restore_is_replaced);
	tcase_add_test(tcase, upkeep_that_the_role_may_not_do_is_refused_and_told_once);
}
