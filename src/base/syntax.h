/* SPDX-License-Identifier: Apache-2.0 */
/* A program's options. A mistake in them ends the process. */
#ifndef ETLM_BASE_SYNTAX_H
#define ETLM_BASE_SYNTAX_H

#include <getopt.h>

#define EXIT_USAGE 2

struct syntax {
	const char *program, *usage;
	/* Those whose .val is a letter have that as their short form. 'h' and 'V' are answered. */
	const struct option *options;
	int exit_code;
};

/* As getopt_long(), for a program without commands. */
int syntax_next(const struct syntax *syntax, int argc, char **argv);
/* @found is the ':' or '?' that getopt_long() has just returned for @argv. */
_Noreturn void syntax_refuse_option(const struct syntax *syntax, int found, char **argv);
_Noreturn void syntax_refuse(const struct syntax *syntax, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
