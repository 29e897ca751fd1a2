// SPDX-License-Identifier: Apache-2.0
#include "daemon/journal.h"

#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The place of our one call would say nothing. */
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/arena.h"

#define MAX_FIELDS 24
#define MAX_KEY_BYTES 32
#define STREAM_ID_BYTES 64
/* What bypasses the log is a failed assertion. */
#define STDERR_PRIORITY 3

struct entry {
	struct arena *arena;
	struct iovec fields[MAX_FIELDS];
	int count;
};

static bool identify_stderr(char id[STREAM_ID_BYTES])
{
	struct stat ours;

	if (fstat(STDERR_FILENO, &ours))
		return false;
	snprintf(id, STREAM_ID_BYTES, "%ju:%ju", (uintmax_t)ours.st_dev, (uintmax_t)ours.st_ino);
	return true;
}

bool journal_is_stderr(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	char id[STREAM_ID_BYTES];

	return stream && identify_stderr(id) && strcmp(stream, id) == 0;
}

bool journal_take_stderr(void)
{
	int stream = sd_journal_stream_fd(program_invocation_short_name, STDERR_PRIORITY, false);
	char id[STREAM_ID_BYTES];

	if (stream < 0)
		return false;
	dup2(stream, STDERR_FILENO);
	close(stream);
	return identify_stderr(id) && !setenv("JOURNAL_STREAM", id, true);
}

static void entry_add(struct entry *entry, char *field)
{
	if (entry->count < MAX_FIELDS)
		entry->fields[entry->count++] = (struct iovec){ field, strlen(field) };
}

/* The space before the next key, or the end of @text. */
static const char *find_key(const char *text)
{
	for (; *(text = strchrnul(text, ' ')); text++) {
		size_t size = strspn(text + 1, "abcdefghijklmnopqrstuvwxyz0123456789_");

		if (size && size <= MAX_KEY_BYTES && text[1 + size] == '=')
			break;
	}
	return text;
}

/* Returns where the pair ends. */
static const char *entry_add_pair(struct entry *entry, const char *key)
{
	const char *equals = strchr(key, '='), *value = equals + 1;
	bool quoted = *value == '"';
	const char *end = quoted ? strchr(++value, '\0') : find_key(value);
	/* A line that was cut short has lost its closing quote. */
	int size = (int)(end - value) - (quoted && end > value && end[-1] == '"');
	char *field =
		arena_printf(entry->arena, "ETLM_%.*s=%.*s", (int)(equals - key), key, size, value);

	for (char *letter = field; *letter != '='; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	entry_add(entry, field);
	return end;
}

bool journal_write(int priority, const char *line)
{
	struct entry entry = { .arena = arena_new() };
	int error;

	entry_add(&entry, arena_printf(entry.arena, "MESSAGE=%s", line));
	entry_add(&entry, arena_printf(entry.arena, "PRIORITY=%d", priority));
	for (const char *space = find_key(line); *space;)
		space = entry_add_pair(&entry, space + 1);
	error = sd_journal_sendv(entry.fields, entry.count);
	arena_free(entry.arena);
	return !error;
}
