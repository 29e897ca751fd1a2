// SPDX-License-Identifier: Apache-2.0
/* Puts the tests of doctor, fence, drain and node remove together. */
#include "cli/cases.h"
#include "cli/peer.h"

static void teardown(void)
{
	peers_stop();
	real_etcd_stop();
	workspace_teardown();
}

Suite *test_suite(void)
{
	static const struct {
		const char *name;
		void (*add)(TCase *tcase);
	} groups[] = {
		{ "doctor", add_doctor_cases },
		{ "drain", add_drain_cases },
		{ "fence", add_fence_cases },
		{ "remove", add_remove_cases },
	};
	Suite *suite = suite_create("operations");

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		TCase *tcase = tcase_create(groups[i].name);

		tcase_add_checked_fixture(tcase, workspace_setup, teardown);
		groups[i].add(tcase);
		suite_add_tcase(suite, tcase);
	}
	return suite;
}
