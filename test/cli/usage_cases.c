// SPDX-License-Identifier: Apache-2.0
/* Mistakes in the command line and the configuration, which stop a program before it does a thing.
 */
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

static void assert_usage_error(struct outcome outcome, const char *message)
{
	ck_assert_int_eq(outcome.exit_code, 2);
	ck_assert_str_eq(outcome.out, "");
	assert_contains(outcome.err, message);
}

static const struct {
	const char *words[2], *message;
} misuses[] = {
	{ { NULL }, "usage: etlm" },
	{ { "statsu" }, "unknown command \"statsu\"" },
	{ { "\x1b[2J" }, "unknown command \"?[2J\"" },
	{ { "init", "now" }, "unexpected argument \"now\"" },
	{ { "init", "--json" }, "--json does not apply to \"init\"" },
	{ { "status", "--yaml" }, "--yaml" },
	{ { "status", "--config" }, "--config" },
};

START_TEST(misuse_is_named)
{
	assert_usage_error(ETLM(misuses[_i].words[0], misuses[_i].words[1]), misuses[_i].message);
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

void add_usage_cases(TCase *tcase)
{
	tcase_add_loop_test(tcase, help_and_version_need_no_configuration, 0, ARRAY_SIZE(programs));
	tcase_add_loop_test(tcase, misuse_is_named, 0, ARRAY_SIZE(misuses));
	tcase_add_loop_test(tcase, configuration_mistake_names_file_line_and_key, 0,
			    ARRAY_SIZE(mistakes));
}
