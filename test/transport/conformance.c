// SPDX-License-Identifier: Apache-2.0
/* Runs the same tests on the in-memory etcd and, through gRPC, on a real one. */
#include "transport/conformance.h"

#include "support/suite.h"
#include "transport/client.h"

static void setup_memory(void)
{
	client_setup(memory_backend_new());
}

static void setup_grpc(void)
{
	client_setup(grpc_backend_new(1, PATIENT_DEADLINE_MS));
}

static void setup_lean(void)
{
	grpc_backend_open = etcd_lean_open;
	setup_grpc();
}

static TCase *conformance_case(const char *name, void (*setup)(void))
{
	TCase *tcase = tcase_create(name);

	tcase_add_checked_fixture(tcase, setup, client_teardown);
	add_txn_cases(tcase);
	add_limit_cases(tcase);
	add_lease_cases(tcase);
	add_watch_cases(tcase);
	add_upkeep_cases(tcase);
	return tcase;
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("transport conformance");

	suite_add_tcase(suite, conformance_case("memory", setup_memory));
	suite_add_tcase(suite, conformance_case("grpc", setup_grpc));
	suite_add_tcase(suite, conformance_case("lean", setup_lean));
	return suite;
}
