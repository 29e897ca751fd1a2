/* SPDX-License-Identifier: Apache-2.0 */
/* The options of a program without commands. A mistake in them ends the process. */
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

/* As getopt_long(). */
int syntax_next(const struct syntax *syntax, int argc, char **argv);
_Noreturn void syntax_refuse(const struct syntax *syntax, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
