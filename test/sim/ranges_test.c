// SPDX-License-Identifier: Apache-2.0
/* A range of the module's table reads back what was written, and stores only what it must. */
#include "sim/trace.h"
#include "support/suite.h"
#include "table/internal.h"

#define ROUNDS 5000

static const struct range_word alike[] = { { 0, 0, 0, 0 },
					   { ~0ULL, 0, 0, 0 },
					   { ~0ULL, ~0ULL, 0, 0 } };

static struct range_word mixed_word(void)
{
	__u64 bit = 1ULL << sim_below(64);
	const struct range_word words[] = { { bit, 0, 0, 0 },
					    { ~0ULL, ~bit, 0, 0 },
					    { ~0ULL, 0, bit, 0 },
					    { bit, bit, bit, bit } };

	return words[sim_below(4)];
}

static bool range_is(const struct table_range *range, const struct range_word *words)
{
	bool claims = false, holds = false;

	for (unsigned index = 0; index < ETLM_RANGE_WORDS; index++) {
		struct range_word word = range_read(range, index);

		if (memcmp(&word, &words[index], sizeof(word)) != 0)
			return false;
		claims |= word.shared != 0;
		holds |= word.held_shared != 0;
	}
	return claims == range_claims_any(range) && holds == range_holds_any(range);
}

START_TEST(random_writes_read_back_as_a_range_fills_and_empties)
{
	struct range_word words[ETLM_RANGE_WORDS] = { 0 };
	struct table_range range = { 0 };

	for (unsigned round = 0; round < ROUNDS; round++) {
		unsigned index = sim_below(ETLM_RANGE_WORDS), phase = round / 500 % 3;

		words[index] = phase == 0 ? mixed_word() : alike[phase == 1 ? sim_below(3) : 0];
		range_write(&range, index, words[index]);
		if (!sim_below(20))
			range_trim(&range);
		ck_assert(range_is(&range, words));
	}
	table_free(range.words);
}
END_TEST

START_TEST(memory_follows_the_words_that_hold_a_lock)
{
	const struct range_word held = { ~0ULL, ~0ULL, 1, 1 };
	struct table_range range = { 0 };

	for (unsigned index = 0; index < ETLM_RANGE_WORDS; index++)
		range_write(&range, index, alike[2]);
	ck_assert_ptr_null(range.words);
	for (unsigned count = 1; count <= ETLM_RANGE_WORDS; count++) {
		range_write(&range, count - 1, held);
		ck_assert_uint_lt(range.room, 2UL * count);
	}
	for (unsigned count = ETLM_RANGE_WORDS; count--;) {
		const struct range_word *before = range.words;

		range_write(&range, count, alike[2]);
		ck_assert_ptr_eq(range.words, before);
		range_trim(&range);
		ck_assert_uint_le(range.room, 2UL * count);
	}
	ck_assert_ptr_null(range.words);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("ranges");
	TCase *tests = tcase_create("ranges");

	tcase_set_timeout(tests, 60);
	tcase_add_test(tests, random_writes_read_back_as_a_range_fills_and_empties);
	tcase_add_test(tests, memory_follows_the_words_that_hold_a_lock);
	suite_add_tcase(suite, tests);
	return suite;
}
