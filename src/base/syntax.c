// SPDX-License-Identifier: Apache-2.0
#include "base/syntax.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/nearest.h"

#define MAX_LETTERS 52

void syntax_refuse(const struct syntax *syntax, const char *format, ...)
{
	char message[LOG_LINE_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_make_printable(message);
	fprintf(stderr, "error: %s\nTry \"%s --help\".\n", message, syntax->program);
	exit(syntax->exit_code);
}

/* What follows an "=" may be a secret, so it is not repeated. */
void syntax_refuse_option(const struct syntax *syntax, int found, char **argv)
{
	char *word = argv[optind - 1];
	struct nearest nearest = { .typed = word + strspn(word, "-") };

	if (found == ':')
		syntax_refuse(syntax, "a value must follow \"%s\"", word);
	*strchrnul(word, '=') = '\0';
	if (optopt && strncmp(word, "--", 2) == 0)
		syntax_refuse(syntax, "no value may follow \"%s\"", word);
	if (optopt)
		syntax_refuse(syntax, "unknown option \"-%c\"", optopt);
	for (const struct option *option = syntax->options; option->name; option++)
		nearest_offer(&nearest, option->name);
	if (!nearest.word)
		syntax_refuse(syntax, "unknown option \"%s\"", word);
	syntax_refuse(syntax, "unknown option \"%s\"; the nearest is \"--%s\"", word, nearest.word);
}

int syntax_next(const struct syntax *syntax, int argc, char **argv)
{
	char letters[2 * MAX_LETTERS + 2] = ":", *end = letters + 1;
	int found;

	for (const struct option *option = syntax->options; option->name; option++) {
		if (option->val > CHAR_MAX || !isalpha(option->val))
			continue;
		*end++ = (char)option->val;
		if (option->has_arg)
			*end++ = ':';
	}
	found = getopt_long(argc, argv, letters, syntax->options, NULL);
	if (found == 'h')
		fputs(syntax->usage, stdout);
	if (found == 'V')
		printf("%s " ETLM_VERSION "\n", syntax->program);
	if (found == 'h' || found == 'V')
		exit(EXIT_SUCCESS);
	if (found == ':' || found == '?')
		syntax_refuse_option(syntax, found, argv);
	return found;
}
