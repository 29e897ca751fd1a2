// SPDX-License-Identifier: Apache-2.0
#include "config/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

size_t value_mark_size(const char *text)
{
	return strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM);
}

static char *trim(char *text)
{
	size_t size = strlen(text);

	while (size && strchr(" \t", text[size - 1]))
		text[--size] = '\0';
	return text + strspn(text, " \t");
}

static char *closing_quote(char *text)
{
	return *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
}

void value_drop_comment(char *text)
{
	char *closing = closing_quote(text), *mark = closing ? closing : text;

	while ((mark = strpbrk(mark, "#;")) && mark > text && !strchr(" \t", mark[-1]))
		mark++;
	if (mark)
		*mark = '\0';
}

char *value_unwrap(char *text)
{
	char *start = trim(text);
	char *closing = closing_quote(start);

	/* In a list of quoted items, the first quote does not pair with the last. */
	if (!closing || closing[1])
		return start;
	*closing = '\0';
	return trim(start + 1);
}

bool value_read_bool(const char *text, bool *value)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*value = i % 2;
			return true;
		}
	}
	return false;
}

bool value_read_number(const char *text, unsigned min, unsigned max, unsigned *value)
{
	unsigned long number = strtoul(text, NULL, 10);

	if (!*text || text[strspn(text, DIGITS)] || number < min || number > max)
		return false;
	*value = (unsigned)number;
	return true;
}

/* From the largest down, and of equals the one to print first. */
static const struct {
	const char *name;
	unsigned ms;
} units[] = { { "h", 3600000 }, { "min", 60000 }, { "m", 60000 },
	      { "s", 1000 },	{ "sec", 1000 },  { "ms", 1 } };

bool value_read_duration(const char *text, unsigned min_ms, unsigned max_ms, unsigned *value_ms)
{
	char *end;
	double number = strtod(text, &end);

	if (end == text || end != text + strspn(text, DIGITS "."))
		return false;
	end += strspn(end, " \t");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double ms = number * units[i].ms;

		if (strcasecmp(end, units[i].name) == 0 && ms >= min_ms && ms <= max_ms) {
			*value_ms = (unsigned)lround(ms);
			return true;
		}
	}
	return false;
}

static const char *duration_text(struct arena *arena, unsigned ms)
{
	size_t i = 0;

	while (ms % units[i].ms)
		i++;
	return arena_printf(arena, "%u%s", ms / units[i].ms, units[i].name);
}

const char *value_describe_durations(struct arena *arena, unsigned min_ms, unsigned max_ms)
{
	return arena_printf(arena, "a time from %s to %s, with its unit (ms, s, min or h)",
			    duration_text(arena, min_ms), duration_text(arena, max_ms));
}

bool value_read_name(const char *text, const char *punctuation, char *name, size_t size)
{
	size_t length = strlen(text);

	if (!length || length >= size)
		return false;
	for (size_t i = 0; i < length; i++) {
		if (!strchr(LETTERS DIGITS, text[i]) && !strchr(punctuation, text[i]))
			return false;
	}
	memcpy(name, text, length + 1);
	return true;
}
