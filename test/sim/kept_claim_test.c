// SPDX-License-Identifier: Apache-2.0
/* The memory that a claimed range takes in the daemon. LeakSanitizer checks what is freed. */
#include "lock/internal.h"
#include "support/suite.h"

START_TEST(range_under_a_uniform_claim_takes_a_few_hundred_bytes)
{
	const unsigned modes[] = { ETLM_NL, ETLM_PR, ETLM_EX };
	const struct etlm_claim *one = &no_claim, *other = &no_claim;
	struct etlm_claim claim = { 0 };

	for (unsigned offset = 0; offset < ETLM_RANGE_NAMES; offset++)
		etlm_claim_set(&claim, offset, modes[_i]);
	claim_keep(&one, &claim);
	claim_keep(&other, &claim);
	ck_assert_ptr_eq(one, other);
	ck_assert_mem_eq(one, &claim, sizeof(claim));
	ck_assert_uint_le(sizeof(struct range) + sizeof(struct range_owner), 400);
}
END_TEST

START_TEST(mixed_claim_is_copied_even_from_itself)
{
	const struct etlm_claim *kept = &no_claim;
	struct etlm_claim claim = { 0 };

	etlm_claim_set(&claim, ETLM_RANGE_NAMES - 1, ETLM_EX);
	claim_keep(&kept, &claim);
	claim_keep(&kept, kept);
	ck_assert_ptr_ne(kept, &claim);
	ck_assert_mem_eq(kept, &claim, sizeof(claim));
	claim_keep(&kept, &no_claim);
	ck_assert_ptr_eq(kept, &no_claim);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("kept_claim");
	TCase *tests = tcase_create("kept_claim");

	tcase_add_loop_test(tests, range_under_a_uniform_claim_takes_a_few_hundred_bytes, 0, 3);
	tcase_add_test(tests, mixed_claim_is_copied_even_from_itself);
	suite_add_tcase(suite, tests);
	return suite;
}
