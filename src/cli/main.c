// SPDX-License-Identifier: Apache-2.0
/* etlm: turns the command line into an invocation, and runs it. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"
#include "cli/catalogue.h"

/* For the shell's completion. */
#define COMPLETE "--complete"
#define COMMON_OPTIONS 4
/* getopt's value for a command's first option; the common ones go by their first letters. */
#define FIRST_OWN 256

struct parser {
	struct invocation *invocation;
	struct option options[COMMON_OPTIONS + COMMAND_MAX_OPTIONS + 1];
	size_t option_count;
	bool wants_help;
};

static void parser_add(struct parser *parser, const struct command_option *options, bool own)
{
	for (int i = 0; options && options[i].name; i++) {
		ASSERT(parser->option_count + 1 < ARRAY_SIZE(parser->options));
		parser->options[parser->option_count++] = (struct option){
			.name = options[i].name,
			.has_arg = options[i].argument ? required_argument : no_argument,
			.val = own ? FIRST_OWN + i : options[i].name[0],
		};
	}
}

/* Returns the words that are no options. With @letters that start with "+", it stops at one. */
static char **parser_read(struct parser *parser, char **words, const char *letters)
{
	const struct syntax syntax = { COMMAND_SYNTAX, .options = parser->options };
	struct invocation *invocation = parser->invocation;
	int count = 0, option;

	while (words[count])
		count++;
	optind = 0;
	while ((option = getopt_long(count, words, letters, parser->options, NULL)) != -1) {
		if (option >= FIRST_OWN) {
			invocation->values[option - FIRST_OWN] = optarg ? optarg : "";
		} else if (option == 'c') {
			invocation->config_path = optarg;
		} else if (option == 'j') {
			invocation->as_json = true;
		} else if (option == 'h') {
			parser->wants_help = true;
		} else if (option == 'v' || option == 'V') {
			puts("etlm " ETLM_VERSION);
			exit(EXIT_SUCCESS);
		} else {
			syntax_refuse_option(&syntax, option, words);
		}
	}
	return words + optind;
}

static void take_operand(struct invocation *invocation, const struct command *command, char **words)
{
	if (command->operand && *words)
		invocation->operand = *words++;
	else if (command->operand && *command->operand != '[')
		invocation_refuse("expected", arena_printf(invocation->arena, "%s %s",
							   command->name, command->operand));
	if (*words)
		invocation_refuse("unexpected argument", *words);
}

static int run(struct invocation *invocation, char **words)
{
	struct parser parser = { .invocation = invocation };
	const struct command *command;

	if (words[1] && strcmp(words[1], COMPLETE) == 0) {
		catalogue_complete(words + 2);
		return EXIT_SUCCESS;
	}
	parser_add(&parser, catalogue_common_options, false);
	words = parser_read(&parser, words, "+:c:hV");
	if (!*words) {
		catalogue_print_usage(parser.wants_help ? stdout : stderr, invocation->arena);
		return parser.wants_help ? EXIT_SUCCESS : EXIT_USAGE;
	}
	command = invocation->command = catalogue_find(invocation->arena, words);
	parser_add(&parser, command->options, true);
	/* getopt passes over the first word, here the command's last. */
	words = parser_read(&parser, words + !!strchr(command->name, ' '), ":c:hV");
	if (parser.wants_help) {
		catalogue_print_help(command, invocation->arena);
		return EXIT_SUCCESS;
	}
	take_operand(invocation, command, words);
	return command->run(invocation);
}

int main(int argc, char **argv)
{
	/* Static, because a mistake exits from wherever it is found. */
	static struct invocation invocation = { .config_path = CONFIG_DEFAULT_PATH };
	int exit_code;

	ASSERT(argc > 0);
	invocation.arena = arena_new();
	exit_code = run(&invocation, argv);
	config_fini(&invocation.config);
	arena_free(invocation.arena);
	if (fflush(stdout) || ferror(stdout)) {
		perror("error: cannot write the output");
		return EXIT_FAILURE;
	}
	return exit_code;
}
