// SPDX-License-Identifier: Apache-2.0
#include "config/values.h"

#include <stdlib.h>
#include <string.h>

#include "base/must.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static char *trim(char *text)
{
	size_t size = strlen(text);

	while (size && strchr(" \t", text[size - 1]))
		text[--size] = '\0';
	return text + strspn(text, " \t");
}

char *value_unwrap(char *text)
{
	char *start = trim(text);
	char *closing = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;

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
