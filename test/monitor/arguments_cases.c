// SPDX-License-Identifier: Apache-2.0
/* etlmd's command line. */
#include "monitor/cases.h"

static const struct {
	const char *word, *message;
} mistakes[] = {
	{ "--cnofig=secret", "unknown option \"--cnofig\"; the nearest is \"--config\"" },
	{ "--daemonize", "unknown option \"--daemonize\"" },
	{ "-\x1b", "unknown option \"-?\"" },
	{ "--help=me", "no value may follow \"--help\"" },
	{ "--config", "a value must follow \"--config\"" },
	{ "status", "unexpected argument \"status\"; commands are for etlm" },
};

START_TEST(mistake_is_named)
{
	struct outcome outcome = workspace_run(WORDS("etlmd", mistakes[_i].word));

	ck_assert_int_eq(outcome.exit_code, 2);
	ck_assert_str_eq(outcome.err,
			 arena_printf(workspace.arena, "error: %s\nTry \"etlmd --help\".\n",
				      mistakes[_i].message));
}
END_TEST

TCase *arguments_cases(void)
{
	TCase *tcase = tcase_create("arguments");

	tcase_add_checked_fixture(tcase, workspace_setup, workspace_teardown);
	tcase_add_loop_test(tcase, mistake_is_named, 0, ARRAY_SIZE(mistakes));
	return tcase;
}
