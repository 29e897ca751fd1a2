// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/draft.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include "base/must.h"
#include "cli/setup/store.h"
#include "config/values.h"

#define BLANKS " \t\r"
#define ERROR_BYTES 1024

struct line {
	const char *text;
	unsigned number;		   /* in the file; 0 for a new line */
	const char *section, *key, *value; /* the last two are NULL unless it sets a key */
	bool is_heading;
	struct line *prev, *next;
};

struct draft {
	struct setup *setup;
	const char *mark, *ending; /* the byte order mark and the CR, if the file has them */
	struct line *lines;
};

/* It need only understand valid lines: the loader judges the whole before it is saved. */
static struct line *line_new(struct arena *arena, const char *text, const char *section)
{
	struct line *line = arena_alloc(arena, sizeof(*line));
	char *rest = arena_copy(arena, text, strcspn(text, "\r"));

	*line = (struct line){ .text = text, .section = section };
	rest += strspn(rest, BLANKS);
	if (*rest == '[') {
		rest++;
		line->section = value_unwrap(strsep(&rest, "]"));
		line->is_heading = true;
	} else if (!strchr("#;", *rest) && strpbrk(rest, "=:")) {
		line->key = value_unwrap(strsep(&rest, "=:"));
		rest += strspn(rest, BLANKS);
		value_drop_comment(rest);
		line->value = value_unwrap(rest);
	}
	return line;
}

struct draft *draft_load(struct setup *setup)
{
	struct draft *draft = arena_alloc(setup->arena, sizeof(*draft));
	char *text = store_has(setup->config_path) ? store_read(setup, setup->config_path) : "";
	const char *section = "";

	if (!text)
		return NULL;
	draft->setup = setup;
	draft->mark = value_mark_size(text) ? UTF8_BOM : "";
	draft->ending = strstr(text, "\r\n") ? "\r" : "";
	text += strlen(draft->mark);
	for (unsigned number = 1; text && *text; number++) {
		struct line *line = line_new(setup->arena, strsep(&text, "\n"), section);

		line->number = number;
		section = line->section;
		DL_APPEND(draft->lines, line);
	}
	return draft;
}

static struct line *draft_find(const struct draft *draft, const char *section, const char *key)
{
	for (struct line *line = draft->lines; line; line = line->next)
		if (line->value && strcasecmp(line->section, section) == 0 &&
		    strcasecmp(line->key, key) == 0)
			return line;
	return NULL;
}

const char *draft_get(const struct draft *draft, const char *section, const char *key)
{
	const struct line *line = draft_find(draft, section, key);

	return line ? line->value : NULL;
}

/* After @place, or at the end if that is NULL. */
static struct line *draft_insert(struct draft *draft, struct line *place, const char *text)
{
	struct arena *arena = draft->setup->arena;
	struct line *line = line_new(arena, arena_printf(arena, "%s%s", text, draft->ending),
				     place ? place->section : "");

	if (place)
		DL_APPEND_ELEM(draft->lines, place, line);
	else
		DL_APPEND(draft->lines, line);
	return line;
}

static void draft_delete(struct draft *draft, struct line *line)
{
	ASSERT(draft->lines && (line == draft->lines || draft->lines->next));
	DL_DELETE(draft->lines, line);
}

/* Its last key, or its heading, which is added if need be. */
static struct line *draft_section_end(struct draft *draft, const char *section)
{
	struct line *end = NULL;

	for (struct line *line = draft->lines; line; line = line->next)
		if ((line->key || line->is_heading) && strcasecmp(line->section, section) == 0)
			end = line;
	if (end)
		return end;
	if (draft->lines && draft->lines->prev->text[strspn(draft->lines->prev->text, BLANKS)])
		draft_insert(draft, NULL, "");
	return draft_insert(draft, NULL, arena_printf(draft->setup->arena, "[%s]", section));
}

bool draft_set(struct draft *draft, const char *section, const char *key, const char *value)
{
	struct line *old = draft_find(draft, section, key);
	char *as_read = arena_copy(draft->setup->arena, value, strcspn(value, "\r\n"));

	value_drop_comment(as_read);
	if (strcmp(as_read, value) != 0)
		return setup_refuse(draft->setup,
				    "[%s] %s cannot hold a line break, or a word that starts with "
				    "'#' or ';'",
				    section, key);
	if (old && strcmp(old->value, value) == 0)
		return true;
	draft_insert(draft, old ? old : draft_section_end(draft, section),
		     arena_printf(draft->setup->arena, "%s = %s", key, value));
	if (old)
		draft_delete(draft, old);
	return true;
}

bool draft_offer(struct draft *draft, const char *section, const char *key, const char *value)
{
	return draft_get(draft, section, key) || draft_set(draft, section, key, value);
}

bool draft_require(struct draft *draft, const char *section, const char *key, const char *value)
{
	const char *old = draft_get(draft, section, key);

	if (old && strcmp(old, value) != 0)
		return setup_refuse(draft->setup,
				    "%s already has [%s] %s = %s; if that is to change, remove it "
				    "there first",
				    draft->setup->config_path, section, key, old);
	return draft_set(draft, section, key, value);
}

/* A heading goes with the last thing under it. */
void draft_unset(struct draft *draft, const char *section, const char *key)
{
	struct line *line = draft_find(draft, section, key), *heading, *next;

	if (!line)
		return;
	heading = line->prev;
	next = line->next;
	draft_delete(draft, line);
	while (next && !next->text[strspn(next->text, BLANKS)])
		next = next->next;
	if (heading->is_heading && (!next || next->is_heading))
		draft_delete(draft, heading);
}

/* A node that is set up has a name even if the file gives none, and its slots go by that name. */
static bool draft_require_node(struct draft *draft, const char *node)
{
	struct setup *setup = draft->setup;
	const struct config *config =
		draft_get(draft, "etcd", "endpoints") ? draft_parse(draft) : NULL;

	/* The options may yet complete a file that is not valid by itself. */
	setup->refused = false;
	if (config && strcmp(config->node, node) != 0)
		return setup_refuse(
			setup,
			"this node is called \"%s\"; to change that, unmount its volumes "
			"and set [node] name in %s",
			config->node, setup->config_path);
	return draft_require(draft, "node", "name", node);
}

bool draft_take_options(struct draft *draft)
{
	const struct invocation *invocation = draft->setup->invocation;
	const char *node = invocation_option(invocation, "node");
	const char *methods = invocation_option(invocation, "fence");
	const char *agent = invocation_option(invocation, "agent");

	return (!node || draft_require_node(draft, node)) &&
	       (!methods || draft_set(draft, "fence", "methods", methods)) &&
	       (!agent || (draft_set(draft, "agent", "program", agent) &&
			   draft_offer(draft, "fence", "methods", "agent")));
}

static const char *draft_text(const struct draft *draft)
{
	size_t size = strlen(draft->mark);
	char *text, *end;

	for (const struct line *line = draft->lines; line; line = line->next)
		size += strlen(line->text) + 1;
	text = arena_alloc(draft->setup->arena, size + 1);
	end = stpcpy(text, draft->mark);
	for (const struct line *line = draft->lines; line; line = line->next)
		end = stpcpy(stpcpy(end, line->text), "\n");
	return text;
}

/* @error is ":LINE: WHAT" or ": WHAT". The operator knows the lines of the file, not the draft. */
static void draft_refuse(const struct draft *draft, char *error)
{
	const struct line *line = draft->lines;
	unsigned long number = strtoul(error + 1, NULL, 10);
	const char *what = strchrnul(error, ' ');

	for (unsigned long i = 1; line && i < number; i++)
		line = line->next;
	if (number && line && line->number)
		setup_refuse(draft->setup, "%s:%u:%s", draft->setup->config_path, line->number,
			     what);
	else
		setup_refuse(draft->setup, "the configuration would be wrong:%s", what);
}

const struct config *draft_parse(struct draft *draft)
{
	struct config *config = &draft->setup->invocation->config;
	int fd = memfd_create("etlm.conf", MFD_CLOEXEC), failed;
	const char *path = arena_printf(draft->setup->arena, "/proc/self/fd/%d", fd);
	char error[ERROR_BYTES];

	ASSERT(dprintf(fd, "%s", draft_text(draft)) >= 0);
	config_fini(config);
	failed = config_load(config, path, error, sizeof(error));
	close(fd);
	if (!failed)
		return config;
	draft_refuse(draft, error + strlen(path));
	return NULL;
}

bool draft_save(struct draft *draft)
{
	struct setup *setup = draft->setup;
	const char *text = draft_text(draft);
	char target[PATH_MAX];
	struct stat old;

	if (!text[strspn(text, BLANKS "\n")])
		return store_remove(setup, setup->config_path);
	/* It may come to hold a fence agent's password. */
	if (!realpath(setup->config_path, target) || stat(target, &old))
		return store_write(setup, setup->config_path, text, PERMISSIONS(0600));
	return store_write(
		setup, target, text,
		(struct permissions){ old.st_mode & ACCESSPERMS, old.st_uid, old.st_gid });
}
