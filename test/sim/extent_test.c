// SPDX-License-Identifier: Apache-2.0
/* Sets of byte ranges agree with an array that has a mode for each cell. */
#include "sim/locker.h"
#include "sim/trace.h"
#include "support/suite.h"

#define ROUNDS 5000

static struct etlm_extent any_extent(unsigned mode)
{
	unsigned first = sim_below(FILE_CELLS);

	return cells_extent(first, first + sim_below(FILE_CELLS - first), mode);
}

static void change_cells(unsigned *cells, enum etlm_change how, struct etlm_extent change)
{
	for (unsigned cell = 0; cell < FILE_CELLS; cell++)
		if (etlm_extent_overlaps(cells_extent(cell, cell, ETLM_NL), change) &&
		    !(how == ETLM_RAISE && cells[cell] > change.mode) &&
		    !(how == ETLM_LOWER && cells[cell] < change.mode))
			cells[cell] = change.mode;
}

static bool set_is(const struct etlm_extents *set, const unsigned *cells)
{
	unsigned count = 0;

	for (unsigned first = 0, end = 0; first < FILE_CELLS; first = end) {
		struct etlm_extent run;

		while (end < FILE_CELLS && cells[end] == cells[first])
			end++;
		run = cells_extent(first, end - 1, cells[first]);
		if (run.mode != ETLM_NL &&
		    (count == set->count || memcmp(&set->items[count++], &run, sizeof(run)) != 0))
			return false;
	}
	return count == set->count;
}

static bool answers_agree(const struct etlm_extents *set, const unsigned *cells,
			  struct etlm_extent wanted)
{
	struct etlm_extent around = etlm_extents_around(set, wanted);
	bool covers = true, conflicts = false, exact = true;

	for (unsigned cell = 0; cell < FILE_CELLS; cell++) {
		struct etlm_extent bytes = cells_extent(cell, cell, cells[cell]);
		bool enough = bytes.mode >= wanted.mode;

		covers &= enough || !etlm_extent_overlaps(bytes, wanted);
		conflicts |= etlm_extent_conflicts(bytes, wanted);
		if (etlm_extent_overlaps(bytes, around))
			exact &= enough;
		else if (bytes.last + 1 == around.first || around.last + 1 == bytes.first)
			exact &= !enough;
	}
	return covers == etlm_extents_cover(set, wanted) && (!covers || exact) &&
	       conflicts == !!etlm_extents_conflict(set, wanted);
}

START_TEST(random_changes_split_and_merge)
{
	static const unsigned modes[] = { ETLM_PR, ETLM_EX, ETLM_NL };
	struct etlm_extent items[2][FILE_CELLS];
	struct etlm_extents set = { 0 };
	unsigned cells[FILE_CELLS] = { 0 };

	sim_seed(_i);
	for (unsigned round = 0; round < ROUNDS; round++) {
		struct etlm_extent change = any_extent(modes[sim_below(3)]);
		enum etlm_change how = sim_below(ETLM_LOWER + 1);
		unsigned count = etlm_extents_change(&set, how, change, NULL);

		ck_assert_uint_eq(etlm_extents_change(&set, how, change, items[round % 2]), count);
		set = (struct etlm_extents){ items[round % 2], count };
		change_cells(cells, how, change);
		ck_assert(set_is(&set, cells));
		ck_assert(answers_agree(&set, cells, any_extent(modes[sim_below(2)])));
	}
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("extent");
	TCase *tests = tcase_create("extent");

	tcase_set_timeout(tests, 60);
	tcase_add_loop_test(tests, random_changes_split_and_merge, 0, 2);
	suite_add_tcase(suite, tests);
	return suite;
}
