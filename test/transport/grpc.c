// SPDX-License-Identifier: Apache-2.0
/* What only the gRPC transport does: moving between members, and meeting a foreign world. */
#include <errno.h>
#include <grpc/support/log.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/must.h"
#include "etcd/grpc_transport.h"
#include "support/etcd_cluster.h"
#include "support/mock_etcd.h"
#include "support/suite.h"
#include "transport/client.h"

#define SHORT_DEADLINE_MS 3000

static void start(size_t member_count, unsigned deadline_ms)
{
	client_setup(grpc_backend_new(member_count, deadline_ms));
}

static const char *address(size_t member)
{
	return etcd_cluster_endpoints(backend->cluster)[member];
}

#define expect_at(member) ck_assert_str_eq(etcd_grpc_endpoint(backend->transport), address(member))

static void await_members_but_first(void)
{
	etcd_cluster_await(backend->cluster, 1);
	etcd_cluster_await(backend->cluster, 2);
}

/* A watch that has shown itself to be running. */
static struct watcher *live_watcher(void)
{
	struct watcher *watcher = watcher_start(everything, 1);

	put("a", "1");
	ck_assert_str_eq(watcher_await(watcher, 1), "a=1@2");
	return watcher;
}

START_TEST(calls_to_a_dead_endpoint_are_not_applied_and_move_on_once)
{
	struct answer *answers[5];

	start(3, PATIENT_DEADLINE_MS);
	etcd_cluster_kill(backend->cluster, 0);
	await_members_but_first();
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		answers[i] = txn_start(txn_put("a", "1"));
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		ck_assert_str_eq(answer_await(answers[i]).text, "EAGAIN");
		ck_assert_ptr_eq(strstr(answers[i]->error, address(0)), answers[i]->error);
	}
	expect_at(1);
	expect_keys("");
}
END_TEST

START_TEST(killed_member_ends_watches_and_its_lease_lives_on)
{
	struct watcher *watcher;
	int64_t lease;

	start(3, PATIENT_DEADLINE_MS);
	watcher = live_watcher();
	lease = lease_grant(600).lease;
	ck_assert_int_eq(lease_renew(lease).status, 0);
	etcd_cluster_kill(backend->cluster, 0);
	watcher_await_end(watcher);
	expect_at(1);

	await_members_but_first();
	ck_assert_int_eq(lease_renew(lease).ttl_s, 600);
	put("a", "2");
	ck_assert_str_eq(watcher_await(watcher_start(everything, 3), 1), "a=2@3");
	expect_at(1);
}
END_TEST

START_TEST(write_in_flight_when_the_member_dies_has_an_unknown_outcome)
{
	struct answer *answer;

	start(1, PATIENT_DEADLINE_MS);
	put("a", "1");
	etcd_cluster_pause(backend->cluster, 0);
	answer = txn_start(txn_put("a", "2"));
	etcd_cluster_kill(backend->cluster, 0);
	ck_assert_str_eq(answer_await(answer).text, "ETIMEDOUT");
}
END_TEST

enum probe { PROBE_TXN, PROBE_RENEWAL, PROBE_WATCH, PROBES };

static int probe_status(enum probe probe, int64_t lease)
{
	struct watcher *watcher;

	if (probe == PROBE_TXN)
		return txn_run(txn_put("a", "2")).status;
	if (probe == PROBE_RENEWAL)
		return lease_renew(lease).status;
	watcher = watcher_start(everything, 1);
	watcher_await_end(watcher);
	return watcher->status;
}

START_TEST(any_call_to_a_frozen_member_times_out_and_ends_its_watches)
{
	struct watcher *watcher;
	uint64_t began_ns;
	int64_t lease;

	start(3, SHORT_DEADLINE_MS);
	watcher = live_watcher();
	lease = lease_grant(600).lease;
	ck_assert_int_eq(lease_renew(lease).status, 0);
	etcd_cluster_pause(backend->cluster, 0);
	began_ns = uv_hrtime();
	ck_assert_int_eq(probe_status(_i, lease), -ETIMEDOUT);
	ck_assert_uint_ge((uv_hrtime() - began_ns) / 1000000, SHORT_DEADLINE_MS - 10);
	expect_at(1);

	/* At once, while the old stream is still on its way out. It may meet an election. */
	lease_renew(lease);
	watcher_await_end(watcher);
	ck_assert_str_eq(txn_persist(txn_get(everything)).text, "then([a=1@2])");
	ck_assert_int_eq(lease_renew(lease).ttl_s, 600);
}
END_TEST

START_TEST(idle_streams_outlive_the_deadline)
{
	struct watcher *watcher;
	int64_t lease;

	start(1, SHORT_DEADLINE_MS);
	watcher = live_watcher();
	lease = lease_grant(600).lease;
	ck_assert_int_eq(lease_renew(lease).status, 0);
	backend->pass_time(backend, SHORT_DEADLINE_MS + 200);
	put("a", "2");
	ck_assert_int_eq(lease_renew(lease).status, 0);
	ck_assert_str_eq(watcher_await(watcher, 2), "a=1@2 a=2@3");
	ck_assert_int_eq(watcher->status, 0);
}
END_TEST

START_TEST(member_without_a_leader_says_so)
{
	struct watcher *watcher;
	struct answer answer;

	start(2, PATIENT_DEADLINE_MS);
	watcher = live_watcher();
	etcd_cluster_kill(backend->cluster, 1);
	watcher_await_end(watcher);
	ck_assert_int_eq(watcher->status, -EAGAIN);
	expect_at(1);
	expect_txn(txn_put("a", "2"), "EAGAIN");
	answer = txn_run(txn_put("a", "2"));
	ck_assert_str_eq(answer.text, "EAGAIN");
	ck_assert_ptr_nonnull(strstr(answer.error, "no leader"));
}
END_TEST

START_TEST(comparison_alone_needs_a_quorum_too)
{
	struct etcd_txn *txn;

	start(2, PATIENT_DEADLINE_MS);
	txn = etcd_txn_new(arena);
	etcd_if_empty(txn, everything);
	expect_txn(txn, "then()");
	etcd_cluster_kill(backend->cluster, 1);
	etcd_grpc_set_deadline(backend->transport, 300);
	ck_assert_int_ne(txn_run(txn).status, 0);
}
END_TEST

START_TEST(first_call_after_an_outage_succeeds)
{
	const size_t members = _i ? 3 : 1;
	struct watcher *watcher;

	start(members, PATIENT_DEADLINE_MS);
	watcher = watcher_start(everything, 1);
	expect_keys("");
	for (size_t i = 0; i < members; i++)
		etcd_cluster_kill(backend->cluster, i);
	watcher_await_end(watcher);
	/* Enough failures that any backoff would have grown long. */
	for (size_t i = 1; i <= 10; i++) {
		expect_at((2 * i - 1) % members);
		expect_txn(txn_put("a", "1"), "EAGAIN");
		ck_assert_str_eq(lease_renew(1).text, "EAGAIN");
	}
	for (size_t i = 0; i < members; i++)
		etcd_cluster_start(backend->cluster, i);
	for (size_t i = 0; i < members; i++)
		etcd_cluster_await(backend->cluster, i);
	expect_keys("");
}
END_TEST

START_TEST(refusal_does_not_blame_the_member)
{
	struct watcher *watcher;

	start(2, PATIENT_DEADLINE_MS);
	watcher = live_watcher();
	expect_txn(txn_put("", "1"), "EINVAL");
	ck_assert_str_eq(lease_renew(1).text, "ENOENT");
	ck_assert_str_eq(lease_revoke(1).text, "ENOENT");
	ck_assert_str_eq(lease_grant(INT64_MAX).text, "EINVAL");
	expect_at(0);
	put("a", "2");
	ck_assert_str_eq(watcher_await(watcher, 2), "a=1@2 a=2@3");
}
END_TEST

START_TEST(full_etcd_leaves_writes_in_doubt_until_it_is_cleared)
{
	const char *value;
	struct answer answer;
	int64_t lease;

	start(1, PATIENT_DEADLINE_MS);
	etcd_cluster_set_quota(backend->cluster, 1 << 20);
	lease = lease_grant(600).lease;
	put("b", "1");
	value = filler(50000);
	while (!(answer = txn_run(txn_put("a", value))).status)
		backend->pass_time(backend, 10);
	ck_assert_str_eq(answer.text, "ETIMEDOUT");
	ck_assert_ptr_nonnull(strstr(answer.error, "database space exceeded"));
	ck_assert_ptr_nonnull(strstr(store_status().alarms, "NOSPACE"));

	expect_txn(txn_put("c", ""), "ETIMEDOUT");
	ck_assert_str_eq(lease_grant(600).text, "ETIMEDOUT");
	ck_assert_int_eq(lease_renew(lease).status, 0);
	expect_txn(txn_get(etcd_key("b")), "then([b=1@2])");
	expect_txn(txn_delete(etcd_key("b")), "then(.)");

	ck_assert_int_eq(store_compact(store_status().revision).status, 0);
	/* Unlike ours, this compaction returns only once the old versions have gone. */
	answer = txn_run(txn_delete(etcd_key("a")));
	value = arena_printf(arena, "%lld", (long long)answer.revision);
	etcd_cluster_ctl(backend->cluster, (const char *[]){ "compact", "--physical", value, NULL },
			 NULL, 0);
	etcd_cluster_ctl(backend->cluster, (const char *[]){ "defrag", NULL }, NULL, 0);
	expect_txn(txn_put("c", ""), "ETIMEDOUT");
	etcd_cluster_ctl(backend->cluster, (const char *[]){ "alarm", "disarm", NULL }, NULL, 0);
	put("c", "");
	ck_assert_int_eq(lease_grant(600).status, 0);
}
END_TEST

START_TEST(etcd_that_demands_a_user_refuses_for_good)
{
	start(1, PATIENT_DEADLINE_MS);
	etcd_cluster_ctl(backend->cluster, (const char *[]){ "user", "add", "root:test", NULL },
			 NULL, 0);
	etcd_cluster_ctl(backend->cluster, (const char *[]){ "auth", "enable", NULL }, NULL, 0);
	expect_txn(txn_put("a", "1"), "EINVAL");
	expect_txn(txn_get(everything), "EINVAL");
}
END_TEST

START_TEST(foreign_value_keeps_its_nul_bytes)
{
	start(1, PATIENT_DEADLINE_MS);
	etcd_cluster_ctl(backend->cluster, (const char *[]){ "put", "a", NULL }, "x\0y", 3);
	expect_keys("a=x\\0y@2");
}
END_TEST

START_TEST(proxy_in_the_environment_is_ignored)
{
	/* Port 0 takes no connection. */
	setenv("grpc_proxy", "http://127.0.0.1:0", 1);
	setenv("no_grpc_proxy", "", 1);
	start(1, PATIENT_DEADLINE_MS);
	put("a", "1");
}
END_TEST

START_TEST(endpoint_may_be_a_name_or_an_ipv6_address)
{
	static const char *const hosts[] = { "localhost", "[::ffff:127.0.0.1]" };
	struct answer answer = { 0 };
	struct etcd_transport *transport;
	const char *endpoint;
	uv_loop_t loop;

	start(1, PATIENT_DEADLINE_MS);
	endpoint = arena_printf(arena, "%s%s", hosts[_i], strchr(address(0), ':'));
	ck_assert_int_eq(uv_loop_init(&loop), 0);
	transport = grpc_backend_open(
		&loop, &(struct etcd_grpc_options){ &endpoint, 1, PATIENT_DEADLINE_MS, NULL });
	transport->txn(transport, txn_put("a", "1"), answer_note, &answer);
	while (!answer.done)
		uv_run(&loop, UV_RUN_ONCE);
	transport->close(transport);
	uv_run(&loop, UV_RUN_DEFAULT);
	ck_assert_int_eq(uv_loop_close(&loop), 0);
	expect_keys("a=1@2");
}
END_TEST

static struct mock_etcd *start_mock(void)
{
	struct mock_etcd *mock;

	client_setup(grpc_backend_new_bare());
	mock = mock_etcd_start(backend->loop);
	grpc_backend_aim(backend, &(struct etcd_grpc_options){ &mock->address, 1,
							       PATIENT_DEADLINE_MS, NULL });
	return mock;
}

/* The mock answers any transaction as if an empty second branch had run. */
START_TEST(reply_that_lacks_a_result_leaves_the_outcome_unknown)
{
	struct mock_etcd *mock = start_mock();
	struct etcd_txn *txn = txn_get(everything);
	struct answer answer;

	ck_assert_int_eq(txn_run(txn).status, 0);
	etcd_get(&txn->otherwise, everything);
	answer = txn_run(txn);
	ck_assert_int_eq(answer.status, -ETIMEDOUT);
	ck_assert_ptr_nonnull(strstr(answer.error, "the reply is not etcd's"));
	mock_etcd_stop(mock);
}
END_TEST

START_TEST(proxys_refusal_is_named_and_leaves_the_outcome_unknown)
{
	struct mock_etcd *mock = start_mock();
	struct answer answer;

	mock->http_status = "503";
	mock->methods[MOCK_TXN].error = "";
	answer = txn_run(txn_put("a", "1"));
	ck_assert_int_eq(answer.status, -ETIMEDOUT);
	ck_assert_ptr_nonnull(strstr(answer.error, "HTTP status 503"));
	mock_etcd_stop(mock);
}
END_TEST

static const char *logged;

static void keep_line(enum log_level level, const char *line)
{
	(void)level;
	logged = arena_copy_text(arena, line);
}

START_TEST(reason_for_an_abort_in_grpc_is_logged)
{
	const char *nowhere = "127.0.0.1:0";

	client_setup(grpc_backend_new_bare());
	grpc_backend_aim(backend, &(struct etcd_grpc_options){ &nowhere, 1, 1, NULL });
	log_set_sink(keep_line, LOG_ERROR);
	gpr_log(GPR_ERROR, "assertion failed: %s", "x");
	gpr_log(GPR_ERROR, "handshake failed");
	ck_assert_ptr_nonnull(logged);
	ck_assert_ptr_nonnull(strstr(logged, "assertion failed: x"));
}
END_TEST

static void use_lean(void)
{
	grpc_backend_open = etcd_lean_open;
}

static TCase *transport_case(const char *name, void (*setup)(void))
{
	TCase *tcase = tcase_create(name);

	tcase_add_checked_fixture(tcase, setup, client_teardown);
	tcase_add_test(tcase, calls_to_a_dead_endpoint_are_not_applied_and_move_on_once);
	tcase_add_test(tcase, killed_member_ends_watches_and_its_lease_lives_on);
	tcase_add_test(tcase, write_in_flight_when_the_member_dies_has_an_unknown_outcome);
	tcase_add_loop_test(tcase, any_call_to_a_frozen_member_times_out_and_ends_its_watches, 0,
			    PROBES);
	tcase_add_test(tcase, idle_streams_outlive_the_deadline);
	tcase_add_test(tcase, member_without_a_leader_says_so);
	tcase_add_loop_test(tcase, first_call_after_an_outage_succeeds, 0, 2);
	tcase_add_test(tcase, refusal_does_not_blame_the_member);
	tcase_add_test(tcase, full_etcd_leaves_writes_in_doubt_until_it_is_cleared);
	tcase_add_test(tcase, etcd_that_demands_a_user_refuses_for_good);
	tcase_add_test(tcase, foreign_value_keeps_its_nul_bytes);
	tcase_add_test(tcase, reply_that_lacks_a_result_leaves_the_outcome_unknown);
	tcase_add_test(tcase, proxy_in_the_environment_is_ignored);
	tcase_add_loop_test(tcase, endpoint_may_be_a_name_or_an_ipv6_address, 0, 2);
	return tcase;
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("gRPC transport");
	TCase *core = transport_case("grpc", NULL), *lean = transport_case("lean", use_lean);

	tcase_add_test(core, reason_for_an_abort_in_grpc_is_logged);
	tcase_add_test(lean, proxys_refusal_is_named_and_leaves_the_outcome_unknown);
	tcase_add_test(lean, comparison_alone_needs_a_quorum_too);
	suite_add_tcase(suite, core);
	suite_add_tcase(suite, lean);
	return suite;
}
