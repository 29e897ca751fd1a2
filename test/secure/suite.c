// SPDX-License-Identifier: Apache-2.0
/* The ways into an etcd that is not ours alone: TLS, a user, a key prefix and discovery. */
#include "secure/fixture.h"

static void setup_lean(void)
{
	grpc_backend_open = etcd_lean_open;
	fixture_setup();
}

static TCase *add_case(Suite *suite, const char *name, void (*setup)(void))
{
	TCase *tcase = tcase_create(name);

	tcase_add_checked_fixture(tcase, setup, fixture_teardown);
	suite_add_tcase(suite, tcase);
	return tcase;
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("access to etcd");
	TCase *carriers[] = { add_case(suite, "grpc", fixture_setup),
			      add_case(suite, "lean", setup_lean) };
	TCase *shared = add_case(suite, "shared", fixture_setup);

	for (size_t i = 0; i < ARRAY_SIZE(carriers); i++) {
		add_tls_cases(carriers[i]);
		add_login_cases(carriers[i]);
		add_discovery_cases(carriers[i]);
	}
	add_prefix_cases(shared);
	add_shared_login_cases(shared);
	add_shared_discovery_cases(shared);
	add_command_cases(add_case(suite, "command", fixture_setup));
	return suite;
}
