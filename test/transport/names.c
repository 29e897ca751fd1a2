// SPDX-License-Identifier: Apache-2.0
/* Endpoints that are names, with a resolver of the test's own. */
#include <errno.h>
#include <netdb.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/must.h"
#include "etcd/grpc/lookup.h"
#include "support/mock_etcd.h"
#include "support/suite.h"
#include "transport/client.h"

#define NAME "etcd.invalid"
#define MOCK "127.0.0.1"
#define SILENT "127.0.0.2"
#define REFUSING "127.0.0.3"
#define SHORT_DEADLINE_MS 100

static struct mock_etcd *mock;
static _Atomic(const char *) first_host, second_host;
static atomic_bool resolver_hangs, has_no_threads;
static atomic_uint lookups, refused_threads;

typedef int resolver_fn(const char *host, const char *port, const struct addrinfo *hints,
			struct addrinfo **found);

resolver_fn real_resolver __asm__("__real_getaddrinfo"), resolver __asm__("__wrap_getaddrinfo");

int resolver(const char *host, const char *port, const struct addrinfo *hints,
	     struct addrinfo **found)
{
	const char *first, *second;

	if (strcmp(host, NAME) != 0)
		return real_resolver(host, port, hints, found);
	while (resolver_hangs)
		uv_sleep(1);
	first = first_host;
	second = second_host;
	lookups++;
	if (!first)
		return EAI_NONAME;
	ASSERT(!real_resolver(first, port, hints, found));
	ASSERT(!second || !real_resolver(second, port, hints, &(*found)->ai_next));
	return 0;
}

typedef int spawner_fn(pthread_t *thread, const pthread_attr_t *options, void *(*run)(void *),
		       void *arg);

spawner_fn real_spawner __asm__("__real_pthread_create"), spawner __asm__("__wrap_pthread_create");

int spawner(pthread_t *thread, const pthread_attr_t *options, void *(*run)(void *), void *arg)
{
	refused_threads += has_no_threads;
	return has_no_threads ? EAGAIN : real_spawner(thread, options, run, arg);
}

static const char *at_mocks_port(const char *host)
{
	return arena_printf(arena, "%s%s", host, strchr(mock->address, ':'));
}

static void connect_by_name(const char *first, const char *second)
{
	const char *address = at_mocks_port(NAME);

	first_host = first;
	second_host = second;
	grpc_backend_aim(backend,
			 &(struct etcd_grpc_options){ &address, 1, PATIENT_DEADLINE_MS, NULL });
}

static struct answer hasty_status(void)
{
	struct answer answer;

	etcd_grpc_set_deadline(backend->transport, SHORT_DEADLINE_MS);
	answer = store_status();
	etcd_grpc_set_deadline(backend->transport, PATIENT_DEADLINE_MS);
	return answer;
}

static void leave_the_connection(void)
{
	mock->methods[MOCK_STATUS].error = "etcdserver: no leader";
	ck_assert_int_eq(store_status().status, -EAGAIN);
	mock->methods[MOCK_STATUS].error = NULL;
}

START_TEST(address_that_refuses_costs_no_call)
{
	connect_by_name(REFUSING, MOCK);
	ck_assert_int_eq(store_status().status, 0);
}
END_TEST

static int listen_silently(void)
{
	const struct route silent = route_find(at_mocks_port(SILENT));
	const int listener = socket(AF_INET, SOCK_STREAM, 0);

	ck_assert(!bind(listener, &silent.targets->any, sizeof(silent.targets->v4)));
	ck_assert(!listen(listener, SOMAXCONN));
	return listener;
}

START_TEST(address_that_is_silent_costs_one_call)
{
	const int listener = listen_silently();

	connect_by_name(SILENT, MOCK);
	while (strstr(hasty_status().error, "not looked up"))
		;
	ck_assert_int_eq(store_status().status, 0);
	close(listener);
}
END_TEST

START_TEST(address_that_has_answered_stays_first)
{
	const char *addresses[] = { at_mocks_port(NAME), mock->address };
	const int listener = listen_silently();

	first_host = MOCK;
	second_host = SILENT;
	grpc_backend_aim(backend,
			 &(struct etcd_grpc_options){ addresses, 2, PATIENT_DEADLINE_MS, NULL });
	leave_the_connection();
	leave_the_connection();
	ck_assert_int_eq(store_status().status, 0);
	close(listener);
}
END_TEST

START_TEST(name_that_is_not_in_use_is_kept_up_to_date)
{
	connect_by_name(REFUSING, NULL);
	while (lookups < 1)
		uv_run(backend->loop, UV_RUN_ONCE);
	first_host = MOCK;
	/* The third begins only once the second has been taken in. */
	while (lookups < 3)
		uv_run(backend->loop, UV_RUN_ONCE);
	ck_assert_int_eq(store_status().status, 0);
}
END_TEST

START_TEST(shortage_of_threads_costs_only_the_refresh)
{
	connect_by_name(MOCK, NULL);
	ck_assert_int_eq(store_status().status, 0);
	has_no_threads = true;
	while (!refused_threads)
		leave_the_connection();
	ck_assert_int_eq(store_status().status, 0);
}
END_TEST

START_TEST(lookup_outlives_the_call_that_waited_for_it)
{
	struct answer answer;

	resolver_hangs = true;
	connect_by_name(MOCK, NULL);
	answer = hasty_status();
	ck_assert_int_eq(answer.status, -EAGAIN);
	ck_assert_ptr_nonnull(strstr(answer.error, "the name was not looked up in time"));
	resolver_hangs = false;
	ck_assert_int_eq(store_status().status, 0);
}
END_TEST

START_TEST(neither_a_new_connection_nor_the_close_waits_for_the_resolver)
{
	connect_by_name(MOCK, NULL);
	ck_assert_int_eq(store_status().status, 0);
	resolver_hangs = true;
	leave_the_connection();
	ck_assert_int_eq(store_status().status, 0);
	ck_assert_uint_eq(mock->connection_count, 2);
}
END_TEST

START_TEST(name_is_followed_when_it_appears_and_when_it_moves)
{
	struct answer answer;

	connect_by_name(NULL, NULL);
	answer = store_status();
	ck_assert_int_eq(answer.status, -EAGAIN);
	ck_assert_ptr_nonnull(strstr(answer.error, gai_strerror(EAI_NONAME)));
	first_host = REFUSING;
	ck_assert_int_eq(store_status().status, -EAGAIN);
	first_host = MOCK;
	while (store_status().status)
		uv_sleep(1);
	ck_assert_uint_eq(mock->connection_count, 1);
}
END_TEST

static void setup(void)
{
	client_setup(grpc_backend_new_bare());
	mock = mock_etcd_start(backend->loop);
}

static void setup_lean(void)
{
	grpc_backend_open = etcd_lean_open;
	setup();
}

static void teardown(void)
{
	mock_etcd_stop(mock);
	client_teardown();
}

static void add_case(Suite *suite, const char *name, void (*set_up)(void))
{
	TCase *tcase = tcase_create(name);

	tcase_add_checked_fixture(tcase, set_up, teardown);
	tcase_add_test(tcase, address_that_refuses_costs_no_call);
	tcase_add_test(tcase, address_that_is_silent_costs_one_call);
	tcase_add_test(tcase, address_that_has_answered_stays_first);
	tcase_add_test(tcase, name_that_is_not_in_use_is_kept_up_to_date);
	tcase_add_test(tcase, shortage_of_threads_costs_only_the_refresh);
	tcase_add_test(tcase, lookup_outlives_the_call_that_waited_for_it);
	tcase_add_test(tcase, neither_a_new_connection_nor_the_close_waits_for_the_resolver);
	tcase_add_test(tcase, name_is_followed_when_it_appears_and_when_it_moves);
	suite_add_tcase(suite, tcase);
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("names of endpoints");

	add_case(suite, "grpc", setup);
	add_case(suite, "lean", setup_lean);
	return suite;
}
