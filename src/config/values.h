/* SPDX-License-Identifier: Apache-2.0 */
/* Readers of simple values. Each returns false, and writes nothing, if the text is not one. */
#ifndef ETLM_CONFIG_VALUES_H
#define ETLM_CONFIG_VALUES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"

#define UTF8_BOM "\xef\xbb\xbf"

/* The size of the byte order mark that @text starts with, or 0. */
size_t value_mark_size(const char *text);

/* Drops the spaces around @text, in place, and then one pair of quotes and the spaces within. */
char *value_unwrap(char *text);

/* Ends @text, in place, at a '#' or ';' that follows a space and is not within leading quotes. */
void value_drop_comment(char *text);

bool value_read_bool(const char *text, bool *value);
bool value_read_number(const char *text, unsigned min, unsigned max, unsigned *value);
/* A number, which may have decimals, and one of ms, s, m or min, and h. */
bool value_read_duration(const char *text, unsigned min_ms, unsigned max_ms, unsigned *value_ms);
/* What that accepts, for a message. */
const char *value_describe_durations(struct arena *arena, unsigned min_ms, unsigned max_ms);
/* ASCII letters, digits and @punctuation: at least one, and fewer than @size. */
bool value_read_name(const char *text, const char *punctuation, char *name, size_t size);

#endif
