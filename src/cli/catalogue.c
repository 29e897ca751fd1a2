// SPDX-License-Identifier: Apache-2.0
#include "cli/catalogue.h"

#include <string.h>

#include "base/must.h"
#include "base/nearest.h"

#define MAX_SLIPS 2
#define ROW "  %-22s  %s\n"

const struct command_option catalogue_common_options[] = {
	{ "config", "FILE", "or -c; default: " CONFIG_DEFAULT_PATH },
	{ "json", NULL, "print the result as JSON" },
	{ "help", NULL, "or -h; after a command, its details and examples" },
	{ "version", NULL, "or -V" },
	{ 0 },
};

static const struct command *const *const groups[] = {
	setup_commands, health_commands,  inspect_commands,
	trace_commands, operate_commands, cloud_commands,
};

/* NULL past the last. */
static const struct command *command_at(size_t index)
{
	for (size_t group = 0; group < ARRAY_SIZE(groups); group++)
		for (const struct command *const *command = groups[group]; *command; command++)
			if (!index--)
				return *command;
	return NULL;
}

/* What is left of @name after @word; NULL if that is not its first word. */
static const char *name_after(const char *name, const char *word)
{
	size_t size = strcspn(name, " ");

	if (!word || strlen(word) != size || strncmp(name, word, size) != 0)
		return NULL;
	return name + size + !!name[size];
}

static const struct command *catalogue_match(char **words)
{
	const struct command *command, *by_one_word = NULL;

	for (size_t i = 0; (command = command_at(i)); i++) {
		const char *rest = name_after(command->name, words[0]);

		if (rest && !*rest)
			by_one_word = command;
		else if (rest && name_after(rest, words[1]))
			return command;
	}
	return by_one_word;
}

const struct command *catalogue_find(struct arena *arena, char **words)
{
	const struct command *command = catalogue_match(words), *each;
	struct nearest one = { .typed = words[0] }, two = one;
	bool has_three_words = words[1] && *words[1] != '-' && words[2] && *words[2] != '-';

	/* "fence tset n3" is not "fence NODE" with a word too many. */
	if (command && (strchr(command->name, ' ') || !has_three_words))
		return command;
	if (words[1])
		two.typed = arena_printf(arena, "%s %s", words[0], words[1]);
	for (size_t i = 0; (each = command_at(i)); i++)
		nearest_offer(strchr(each->name, ' ') ? &two : &one, each->name);
	if (command && (!two.word || two.distance > MAX_SLIPS))
		return command;
	if (two.word && (command || !one.word || two.distance <= one.distance))
		one = two;
	if (!one.word)
		invocation_refuse("unknown command", words[0]);
	invocation_refuse(arena_printf(arena, "unknown command \"%s\"; the nearest is", one.typed),
			  one.word);
}

static const char *with_argument(struct arena *arena, const char *name, const char *argument)
{
	return argument ? arena_printf(arena, "%s %s", name, argument) : name;
}

static void print_options(FILE *out, struct arena *arena, const struct command_option *option)
{
	for (; option && option->name; option++)
		fprintf(out, ROW,
			with_argument(arena, arena_printf(arena, "--%s", option->name),
				      option->argument),
			option->help);
}

void catalogue_print_usage(FILE *out, struct arena *arena)
{
	const struct command *command;

	fputs("usage: etlm [OPTION...] COMMAND\n\nCommands:\n", out);
	for (size_t i = 0; (command = command_at(i)); i++)
		fprintf(out, ROW, with_argument(arena, command->name, command->operand),
			command->summary);
	fputs("\nOptions:\n", out);
	print_options(out, arena, catalogue_common_options);
	fputs("\nExamples:\n"
	      "  etlm status\n"
	      "  etlm fence confirm --help\n"
	      "\nExit codes:\n"
	      "  0  done, or all is well\n"
	      "  1  not so, and the output says why\n"
	      "  2  a mistake in the command line or the configuration\n",
	      out);
}

void catalogue_print_help(const struct command *command, struct arena *arena)
{
	printf("usage: etlm [OPTION...] %s\n\n%s\nOptions:\n",
	       with_argument(arena, command->name, command->operand), command->details);
	print_options(stdout, arena, command->options);
	print_options(stdout, arena, catalogue_common_options);
}

static void complete_options(const struct command_option *option)
{
	for (; option && option->name; option++)
		printf("--%s\n", option->name);
}

void catalogue_complete(char **words)
{
	const struct command *command;

	for (size_t i = 0; (command = command_at(i)); i++) {
		const char *rest = words[0] ? name_after(command->name, words[0]) : command->name;

		if (rest && *rest && (!words[0] || !words[1]))
			printf("%.*s\n", (int)strcspn(rest, " "), rest);
	}
	command = catalogue_match(words);
	if (command)
		complete_options(command->options);
	complete_options(catalogue_common_options);
}
