// SPDX-License-Identifier: Apache-2.0
/* Mistakes in the command line and the configuration, which stop a program before it does a thing.
 */
#include <stdbool.h>
#include <unistd.h>

#include "cli/cases.h"

static const char *const programs[] = { "etlm", "etlmd" };

START_TEST(help_and_version_need_no_configuration)
{
	const char *program = programs[_i];
	struct outcome help = workspace_run(WORDS(program, "--help"));
	struct outcome version = workspace_run(WORDS(program, "--version"));

	ck_assert_int_eq(help.exit_code, 0);
	assert_contains(help.out, arena_printf(workspace.arena, "usage: %s [", program));
	ck_assert_int_eq(version.exit_code, 0);
	ck_assert_str_eq(version.out,
			 arena_printf(workspace.arena, "%s " ETLM_VERSION "\n", program));
}
END_TEST

START_TEST(help_warns_of_a_false_confirmation)
{
	assert_contains(ETLM("fence", "confirm", "--help").out, "destroys the file system");
}
END_TEST

static char *completions(const char *word)
{
	return arena_printf(workspace.arena, "%s",
			    workspace_run(WORDS("etlm", "--complete", word)).out);
}

static void assert_helpful(const char *first, const char *second)
{
	struct outcome help = workspace_run(WORDS("etlm", "--help", first, second));

	/* The first word of a longer name is no command by itself. */
	if (!second && help.exit_code == 2)
		return;
	assert_contains(help.out, "\nExamples:\n");
	assert_contains(help.out, "\nExit codes:\n");
	assert_contains(help.out, "--json");
}

START_TEST(every_completed_command_has_examples_and_exit_codes)
{
	char *firsts = completions(NULL), *first, *seconds, *second;

	assert_contains(firsts, "status\n");
	assert_contains(completions("fence"), "confirm\n");
	assert_contains(completions("trace"), "--interval\n");
	while (*(first = strsep(&firsts, "\n")) != '-') {
		assert_helpful(first, NULL);
		for (seconds = completions(first); *(second = strsep(&seconds, "\n")) != '-';)
			assert_helpful(first, second);
	}
}
END_TEST

static void assert_usage_error(struct outcome outcome, const char *message)
{
	ck_assert_int_eq(outcome.exit_code, 2);
	ck_assert_str_eq(outcome.out, "");
	assert_contains(outcome.err, message);
}

static const struct {
	const char *words[4], *message;
} misuses[] = {
	{ { NULL }, "usage: etlm" },
	{ { "statsu" }, "unknown command \"statsu\"; the nearest is \"status\"" },
	{ { "fnece", "confirm" }, "the nearest is \"fence confirm\"" },
	{ { "\x1b[2J" }, "unknown command \"?[2J\"\n" },
	{ { "fence", "tset", "n3" }, "the nearest is \"fence test\"" },
	{ { "fence", "n2", "n3" }, "unexpected argument \"n3\"" },
	{ { "init", "now" }, "unexpected argument \"now\"" },
	{ { "fence", "confirm" }, "expected \"fence confirm NODE\"" },
	{ { "fence", "confirm", "n2/\x1b" }, "no node can be named \"n2/?\"" },
	{ { "fence", "confirm", "n2", "n3" }, "unexpected argument \"n3\"" },
	{ { "fence" }, "expected \"fence NODE\"" },
	{ { "fence", "n2\naction=off" }, "no node can be named \"n2?action=off\"" },
	{ { "fence", "test", "n2\xff" }, "no node can be named \"n2?\"" },
	{ { "node", "remove", "../n2" }, "no node can be named \"../n2\"" },
	{ { "drain", "--timeout", "5" }, "--timeout takes a time from 100ms to 1h, with its" },
	{ { "trace", "--interval", "5" }, "--interval takes a time from 100ms to 24h, with its" },
	{ { "trace", "--duration", "1s\x1b" }, "or h), not \"1s?\"" },
	{ { "trace", "--buffer", "3" }, "--buffer takes a whole number from 4 to 1048576" },
	{ { "status", "--interval", "1s" }, "unknown option \"--interval\"\n" },
	{ { "status", "--jsno" }, "unknown option \"--jsno\"; the nearest is \"--json\"" },
	{ { "status", "--password=secret" }, "unknown option \"--password\"\n" },
	{ { "status", "--json=yes" }, "no value may follow \"--json\"" },
	{ { "status", "-\x1b" }, "unknown option \"-?\"" },
	{ { "status", "--config" }, "a value must follow \"--config\"" },
};

START_TEST(misuse_is_named)
{
	const char *const *words = misuses[_i].words;

	assert_usage_error(ETLM(words[0], words[1], words[2], words[3]), misuses[_i].message);
}
END_TEST

static const struct {
	const char *text, *message;
} mistakes[] = {
	{ NULL, ": " },
	{ "[cluster]\nname = a/b\n", ":2: [cluster] name: " },
	{ "[cluster]\nname = c\n[daemon]\n\nworkers = 12\n", ":5: [daemon] workers: " },
	{ "[cluster]\nname = c\n[etcd]\nendpoint = localhost\n", ":4: [etcd] endpoint: " },
	{ "[cluster]\nname = c\n[etcd]\n", ":3: [etcd] endpoints: " },
};

START_TEST(configuration_mistake_names_file_line_and_key)
{
	const char *message =
		arena_printf(workspace.arena, "%s%s", workspace.config_path, mistakes[_i].message);

	if (mistakes[_i].text)
		workspace_write(workspace.config_path, mistakes[_i].text);
	assert_usage_error(ETLM("init"), message);
	assert_usage_error(ETLM("status"), message);
	assert_usage_error(workspace_run(WORDS("etlmd", "--config", workspace.config_path)),
			   message);
}
END_TEST

START_TEST(trace_names_what_is_missing)
{
	bool has_module = access("/sys/module/lock_etcd", F_OK) == 0;
	struct outcome outcome;

	workspace_configure("127.0.0.1:1", 1000);
	outcome = ETLM("trace", "--json");
	ck_assert_int_eq(outcome.exit_code, 1);
	assert_contains(outcome.out, "{\"error\": \"cannot trace");
	assert_contains(outcome.err, has_module ? "it is not running" : "module is not loaded");
}
END_TEST

void add_usage_cases(TCase *tcase)
{
	tcase_add_loop_test(tcase, help_and_version_need_no_configuration, 0, ARRAY_SIZE(programs));
	tcase_add_test(tcase, help_warns_of_a_false_confirmation);
	tcase_add_test(tcase, every_completed_command_has_examples_and_exit_codes);
	tcase_add_test(tcase, trace_names_what_is_missing);
	tcase_add_loop_test(tcase, misuse_is_named, 0, ARRAY_SIZE(misuses));
	tcase_add_loop_test(tcase, configuration_mistake_names_file_line_and_key, 0,
			    ARRAY_SIZE(mistakes));
}
