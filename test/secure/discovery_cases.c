// SPDX-License-Identifier: Apache-2.0
#include "secure/fixture.h"

#define PAUSE_MS 100

/* Those beyond the one that was given, after a call that has let it ask. */
static const char *discovered(void)
{
	const char *list = "", *address;

	store_status();
	while (etcd_grpc_is_discovering(backend->transport))
		backend->step(backend);
	for (size_t i = 1; (address = etcd_grpc_known_endpoint(backend->transport, i)); i++)
		list = arena_printf(arena, "%s%s ", list, address);
	return list;
}

START_TEST(client_that_knows_one_member_outlives_it_with_tls_a_user_and_a_prefix)
{
	struct watcher *watcher;
	int64_t lease;

	use_tls();
	pki_issue("client", (struct pki_order){ "ca", .common_name = "nobody" });
	use_password(ROLE_PASSWORD);
	credentials.prefix = "/shared/";
	credentials.discover = true;
	start_etcd(3, NULL);
	role_enforce(backend->cluster, "/shared/" GRANTED);
	/* Under another name than the one that it advertises, which then adds nothing. */
	connect_to(arena_printf(arena, "localhost%s", strchr(member_address(0), ':')));
	put(GRANTED, "1");
	assert_contains(discovered(), member_address(1));
	assert_contains(discovered(), member_address(2));
	ck_assert_ptr_null(etcd_grpc_known_endpoint(backend->transport, 3));
	lease = lease_grant(600).lease;

	etcd_cluster_kill(backend->cluster, 0);
	etcd_cluster_await(backend->cluster, 1);
	etcd_cluster_await(backend->cluster, 2);
	ck_assert_str_eq(txn_persist(txn_get(granted)).text, "then([k=1@2])");
	ck_assert_int_eq(lease_renew(lease).ttl_s, 600);
	watcher = watcher_start(granted, 1);
	ck_assert_str_eq(watcher_await(watcher, 1), "k=1@2");
}
END_TEST

START_TEST(client_that_seeks_the_leader_moves_there)
{
	credentials.discover = true;
	start_etcd(3, NULL);
	put(GRANTED, "1");
	for (size_t member = 0; member < 3; member++) {
		connect_to(member_address(member));
		discovered();
		etcd_grpc_seek_leader(backend->transport);
		/* Check's timeout bounds this. */
		while (!store_status().is_leader)
			;
		ck_assert_str_eq(txn_persist(txn_get(granted)).text, "then([k=1@2])");
	}
}
END_TEST

void add_discovery_cases(TCase *tcase)
{
	tcase_add_test(tcase, client_that_seeks_the_leader_moves_there);
	tcase_add_test(tcase,
		       client_that_knows_one_member_outlives_it_with_tls_a_user_and_a_prefix);
}

START_TEST(learner_is_not_discovered_tells_its_status_and_is_left_when_it_refuses)
{
	const char *endpoints[2];

	credentials.discover = true;
	use_password(ROLE_PASSWORD);
	start_etcd(1, NULL);
	endpoints[0] = member_address(etcd_cluster_add_learner(backend->cluster));
	endpoints[1] = member_address(0);
	role_enforce(backend->cluster, GRANTED);
	ck_assert_str_eq(discovered(), "");

	connect_to(endpoints[0]);
	ck_assert(store_status().is_learner);
	grpc_backend_aim(backend, &(struct etcd_grpc_options){ endpoints, 2, PATIENT_DEADLINE_MS,
							       &credentials });
	expect_failure(-EAGAIN, "not supported for learner");
	ck_assert_str_eq(txn_persist(txn_get(granted)).text, "then([])");
	ck_assert_str_eq(etcd_grpc_endpoint(backend->transport), endpoints[1]);
}
END_TEST

/* The mock stays up, so none of the addresses that it lists is ever dialled. */
START_TEST(only_sound_addresses_of_the_scheme_in_use_are_taken)
{
	static const char *const unfit[] = {
		"https://127.0.0.3:1", "127.0.0.3:2", "unix://socket:3", "http://0.0.0.0:4",
		"http://[::]:5",       "http://",     "http://a b\n:7",	 "",
	};
	struct mock_etcd *mock;

	credentials.discover = true;
	mock = start_mock();
	mock_etcd_add_member(mock, "http://127.0.0.2:1", false)->id = 1;
	for (size_t i = 0; i < ARRAY_SIZE(unfit); i++)
		mock_etcd_add_member(mock, unfit[i], false);
	mock_etcd_add_member(mock, "http://127.0.0.4:1", true);
	mock_etcd_add_member(mock, "http://127.0.0.5:1/", false);
	mock_etcd_add_member(mock, "http://127.0.0.5:1", false);
	mock_etcd_add_member(mock, "http://[::1]:1", false);
	ck_assert_str_eq(discovered(), "127.0.0.5:1 [::1]:1 ");

	/* To the transport this address is not loopback, so it stands for another machine. */
	connect_to(arena_printf(arena, "[::ffff:127.0.0.1]%s", strchr(mock->address, ':')));
	ck_assert_str_eq(discovered(), "");

	credentials.discover = false;
	connect_to(mock->address);
	ck_assert_str_eq(discovered(), "");
	ck_assert_uint_eq(mock->methods[MOCK_MEMBERS].calls, 2);
}
END_TEST

START_TEST(tls_is_never_left_for_an_address_in_plain_text)
{
	use_tls();
	credentials.discover = true;
	start_etcd(2, "--advertise-client-urls=http://127.0.0.2:1,https://127.0.0.3:1");
	/* By now it has heard the other's addresses. */
	etcd_cluster_await(backend->cluster, 0);
	ck_assert_str_eq(discovered(), "127.0.0.3:1 ");
}
END_TEST

START_TEST(members_that_come_and_go_are_noticed_in_time)
{
	struct mock_etcd *mock;
	Pb__Member *learner;

	credentials.discover = true;
	mock = start_mock();
	learner = mock_etcd_add_member(mock, "http://127.0.0.2:1", true);
	mock_etcd_add_member(mock, "http://127.0.0.3:1", false);
	ck_assert_str_eq(discovered(), "127.0.0.3:1 ");

	learner->is_learner = false;
	mock->members.n_members--;
	while (strcmp(discovered(), "127.0.0.2:1 ") != 0)
		backend->pass_time(backend, PAUSE_MS);
	ck_assert_uint_eq(mock->methods[MOCK_MEMBERS].calls, 2);
}
END_TEST

START_TEST(list_that_the_role_may_not_read_is_told_once_and_not_asked_for_again)
{
	struct mock_etcd *mock;

	credentials.discover = true;
	mock = start_mock();
	mock->methods[MOCK_MEMBERS].error = "etcdserver: permission denied";
	ck_assert_str_eq(discovered(), "");
	/* A new channel would ask at once. */
	mock->methods[MOCK_TXN].error = "etcdserver: no leader";
	expect_failure(-EAGAIN, "no leader");
	ck_assert_str_eq(discovered(), "");
	ck_assert_uint_eq(mock->methods[MOCK_MEMBERS].calls, 1);
	assert_contains(warnings, "name them all in [etcd] endpoints");
}
END_TEST

START_TEST(failed_login_or_list_that_nobody_waits_for_disturbs_no_renewal)
{
	struct mock_etcd *mock;

	credentials.discover = true;
	use_password(ROLE_PASSWORD);
	mock = start_mock();
	mock->methods[MOCK_MEMBERS].error = "unknown service";
	mock->methods[MOCK_LOGIN].error = "etcdserver: too many requests";
	while (mock->methods[MOCK_LOGIN].calls < 3)
		ck_assert_int_eq(lease_renew(1).status, 0);
	ck_assert(mock->connection_count == 1);

	/* A call that needs the login does move on. */
	expect_failure(-EAGAIN, "too many requests");
	ck_assert_int_eq(lease_renew(1).status, 0);
	ck_assert(mock->connection_count == 2);
}
END_TEST

void add_shared_discovery_cases(TCase *tcase)
{
	tcase_add_test(tcase, failed_login_or_list_that_nobody_waits_for_disturbs_no_renewal);
	tcase_add_test(tcase,
		       learner_is_not_discovered_tells_its_status_and_is_left_when_it_refuses);
	tcase_add_test(tcase, only_sound_addresses_of_the_scheme_in_use_are_taken);
	tcase_add_test(tcase, tls_is_never_left_for_an_address_in_plain_text);
	tcase_add_test(tcase, members_that_come_and_go_are_noticed_in_time);
	tcase_add_test(tcase, list_that_the_role_may_not_read_is_told_once_and_not_asked_for_again);
}
