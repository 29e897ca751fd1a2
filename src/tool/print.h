/* SPDX-License-Identifier: Apache-2.0 */
/* Lines and tables on standard output. Whatever goes in comes out as printable text. */
#ifndef ETLM_TOOL_PRINT_H
#define ETLM_TOOL_PRINT_H

#include <jansson.h>
#include <stdio.h>

#define COLUMNS(...) ((const struct column[]){ __VA_ARGS__, { 0 } })

struct column {
	const char *title, *field;
	void (*write)(FILE *cell, const json_t *value); /* NULL for a string or a number */
};

__attribute__((format(printf, 1, 2))) void print_line(const char *format, ...);
/* @rows is an array of objects. Prints an empty line first, and nothing if there are no rows. */
void print_table(const json_t *rows, const struct column *columns);
/* For a column of milliseconds. */
void print_seconds(FILE *cell, const json_t *ms);

#endif
