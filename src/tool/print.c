// SPDX-License-Identifier: Apache-2.0
#include "tool/print.h"

#include <libsmartcols.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/must.h"

void print_line(const char *format, ...)
{
	va_list args;
	char *line;

	va_start(args, format);
	ASSERT(vasprintf(&line, format, args) >= 0);
	va_end(args);
	log_make_printable(line);
	puts(line);
	free(line);
}

void print_seconds(FILE *cell, const json_t *ms)
{
	fprintf(cell, "%.1f s", (double)json_integer_value(ms) / 1000);
}

static void write_plain(FILE *cell, const json_t *value)
{
	if (json_is_integer(value))
		fprintf(cell, "%lld", json_integer_value(value));
	else
		fputs(json_is_string(value) ? json_string_value(value) : "-", cell);
}

static char *cell_text(const struct column *column, const json_t *row)
{
	size_t size;
	char *text;
	FILE *cell = open_memstream(&text, &size);

	ASSERT(cell);
	(column->write ? column->write : write_plain)(cell, json_object_get(row, column->field));
	ASSERT(fclose(cell) == 0);
	log_make_printable(text);
	return text;
}

void print_table(const json_t *rows, const struct column *columns)
{
	struct libscols_table *table;
	json_t *row;
	size_t i;

	if (!json_array_size(rows))
		return;
	table = scols_new_table();
	ASSERT(table);
	/* The cells are printable already, and their escapes would be escaped again. */
	scols_table_enable_noencoding(table, 1);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	for (const struct column *column = columns; column->title; column++)
		ASSERT(scols_table_new_column(table, column->title, 0, 0));
	json_array_foreach(rows, i, row) {
		struct libscols_line *line = scols_table_new_line(table, NULL);

		for (size_t n = 0; columns[n].title; n++)
			ASSERT(scols_line_refer_data(line, n, cell_text(&columns[n], row)) == 0);
	}
	putchar('\n');
	scols_print_table(table);
	scols_unref_table(table);
}
