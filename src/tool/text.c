// SPDX-License-Identifier: Apache-2.0
#include "tool/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define SHOWN_BYTES 1000

const char *text_escape(struct arena *arena, const char *bytes, size_t size)
{
	size_t shown = MIN(size, SHOWN_BYTES);
	char *text = arena_alloc(arena, shown * strlen("\\xNN") + sizeof("..."));
	char *next = text;

	for (size_t i = 0; i < shown; i++) {
		unsigned char byte = bytes[i];

		if (byte >= ' ' && byte <= '~' && byte != '\\')
			*next++ = (char)byte;
		else
			next += sprintf(next, "\\x%02x", byte);
	}
	if (shown < size)
		memcpy(next, "...", sizeof("..."));
	return text;
}

json_t *text_to_json(const char *bytes, size_t size)
{
	struct arena *arena = arena_new();
	json_t *string = json_string(text_escape(arena, bytes, size));

	arena_free(arena);
	return string;
}
