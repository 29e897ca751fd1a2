// SPDX-License-Identifier: Apache-2.0
#include "config/config.h"

#include <errno.h>
#include <ini.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/must.h"
#include "config/endpoint.h"
#include "config/values.h"

#define MAX_LINE_BYTES 8192
#define MIN_TIMEOUT_MS 100
#define MAX_TIMEOUT_MS 60000
#define MAX_WORKERS 8
#define BLANKS " \t\r\n"
#define UTF8_BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum key_id { CLUSTER, NODE, ENDPOINTS, PLAINTEXT, TIMEOUT, WORKERS, SOCKET, DEBUG, KEYS };

struct loader {
	struct config *config;
	struct arena *arena;
	FILE *file;
	int line;
	int set_at[KEYS], section_at[KEYS]; /* lines, or 0 */
	bool plaintext;
	const char *remote; /* the first endpoint that is not loopback */

	const char *path;
	char *error;
	size_t error_size;
	int status;
};

/* Each reader returns NULL, or what is wrong with the value. */

static const char *refuse(struct loader *loader, const char *value, const char *wanted)
{
	return arena_printf(loader->arena, "\"%.64s\" is not %s", value, wanted);
}

static const char *read_cluster(struct loader *loader, char *value)
{
	if (value_read_name(value, "-_", loader->config->cluster, sizeof(loader->config->cluster)))
		return NULL;
	return refuse(loader, value, "1 to 32 letters, digits, '-' and '_'");
}

static const char *read_node(struct loader *loader, char *value)
{
	if (value_read_name(value, ".-_", loader->config->node, sizeof(loader->config->node)))
		return NULL;
	return refuse(loader, value, "1 to 63 letters, digits, '.', '-' and '_'");
}

static const char *add_endpoint(struct loader *loader, const char *text)
{
	struct config *config = loader->config;
	struct endpoint endpoint;
	const char *problem = endpoint_parse(loader->arena, text, &endpoint);
	char *copy;

	if (problem)
		return problem;
	for (size_t i = 0; i < config->endpoint_count; i++) {
		if (strcasecmp(config->endpoints[i], endpoint.address) == 0)
			return "is listed twice";
	}
	if (!endpoint.loopback && !loader->remote)
		loader->remote = endpoint.address;
	copy = strdup(endpoint.address);
	ASSERT(copy);
	*APPEND(config->endpoints, config->endpoint_count) = copy;
	return NULL;
}

static const char *read_endpoints(struct loader *loader, char *value)
{
	char *item;

	while ((item = strsep(&value, ", \t"))) {
		const char *text = value_unwrap(item);
		const char *problem = *text ? add_endpoint(loader, text) : NULL;

		if (problem)
			return arena_printf(loader->arena, "\"%.64s\" %s", text, problem);
	}
	return loader->config->endpoint_count ? NULL : "lists no endpoint";
}

static const char *read_bool(struct loader *loader, const char *value, bool *result)
{
	return value_read_bool(value, result) ? NULL : refuse(loader, value, "yes or no");
}

static const char *read_plaintext(struct loader *loader, char *value)
{
	return read_bool(loader, value, &loader->plaintext);
}

static const char *read_debug(struct loader *loader, char *value)
{
	return read_bool(loader, value, &loader->config->debug);
}

static const char *read_number(struct loader *loader, const char *value, unsigned min, unsigned max,
			       unsigned *result)
{
	if (value_read_number(value, min, max, result))
		return NULL;
	return refuse(loader, value,
		      arena_printf(loader->arena, "a whole number from %u to %u", min, max));
}

static const char *read_timeout(struct loader *loader, char *value)
{
	return read_number(loader, value, MIN_TIMEOUT_MS, MAX_TIMEOUT_MS,
			   &loader->config->timeout_ms);
}

static const char *read_workers(struct loader *loader, char *value)
{
	return read_number(loader, value, 1, MAX_WORKERS, &loader->config->workers);
}

static const char *read_socket(struct loader *loader, char *value)
{
	size_t size = strlen(value) + 1;

	if (*value != '/' || size > sizeof(loader->config->socket) || value[size - 2] == '/')
		return refuse(loader, value, "a file's absolute path of at most 107 bytes");
	memcpy(loader->config->socket, value, size);
	return NULL;
}

static const struct key {
	const char *section, *name;
	const char *(*read)(struct loader *loader, char *value);
	bool required;
} keys[KEYS] = {
	[CLUSTER] = { "cluster", "name", read_cluster, true },
	[NODE] = { "node", "name", read_node, false },
	[ENDPOINTS] = { "etcd", "endpoints", read_endpoints, true },
	[PLAINTEXT] = { "etcd", "plaintext", read_plaintext, false },
	[TIMEOUT] = { "etcd", "timeout_ms", read_timeout, false },
	[WORKERS] = { "daemon", "workers", read_workers, false },
	[SOCKET] = { "daemon", "socket", read_socket, false },
	[DEBUG] = { "daemon", "debug", read_debug, false },
};

/* Only the first failure is kept. Line 0 stands for the whole file. */
static void __attribute__((format(printf, 4, 5)))
fail(struct loader *loader, int status, int line, const char *format, ...)
{
	const char *place = line ? arena_printf(loader->arena, ":%d", line) : "";
	char message[256];
	va_list args;

	if (loader->status)
		return;
	loader->status = status;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	snprintf(loader->error, loader->error_size, "%s%s: %s", loader->path, place, message);
}

/* Points at the key's line, or else at its section's. */
static void fail_key(struct loader *loader, enum key_id id, const char *problem)
{
	fail(loader, -EINVAL, loader->set_at[id] ? loader->set_at[id] : loader->section_at[id],
	     "[%s] %s: %s", keys[id].section, keys[id].name, problem);
}

static char *unwrapped(struct loader *loader, const char *text, size_t size)
{
	return value_unwrap(arena_copy(loader->arena, text, size));
}

static void set_key(struct loader *loader, enum key_id id, char *value)
{
	int earlier = loader->set_at[id];
	const char *problem;

	loader->set_at[id] = loader->line;
	if (earlier)
		problem = arena_printf(loader->arena, "already set on line %d", earlier);
	else
		problem = *value ? keys[id].read(loader, value) : "has no value";
	if (problem)
		fail_key(loader, id, problem);
}

static int handle_key(void *arg, const char *heading, const char *name, const char *value)
{
	struct loader *loader = arg;
	const char *section = unwrapped(loader, heading, strlen(heading));
	const char *choices = "";

	/* Pasted from a web page, it would look right in any other message. */
	if (strstr(name, NO_BREAK_SPACE) || strstr(value, NO_BREAK_SPACE))
		fail(loader, -EINVAL, loader->line,
		     "[%s] %.64s: replace the no-break space (U+00A0) with a plain one", section,
		     name);
	for (enum key_id id = 0; id < KEYS; id++) {
		if (strcasecmp(keys[id].section, section) != 0)
			continue;
		if (strcasecmp(keys[id].name, name) == 0) {
			set_key(loader, id, unwrapped(loader, value, strlen(value)));
			return true;
		}
		choices = arena_printf(loader->arena, "%s%s%s", choices, *choices ? ", " : "",
				       keys[id].name);
	}
	if (*section)
		fail(loader, -EINVAL, loader->line, "[%s] %.64s: unknown key; this section has %s",
		     section, name, choices);
	else
		fail(loader, -EINVAL, loader->line, "%.64s: comes before any [section]", name);
	return true;
}

/* inih tells us of no heading, and silently drops whatever follows one on its line. */
static void check_heading(struct loader *loader, const char *line)
{
	const char *start = line + strspn(line, BLANKS UTF8_BOM), *end = strchr(start, ']');
	const char *section, *rest;
	bool known = false;

	if (*start != '[' || !end)
		return;
	section = unwrapped(loader, start + 1, (size_t)(end - start - 1));
	rest = end + 1 + strspn(end + 1, BLANKS);
	for (enum key_id id = 0; id < KEYS; id++) {
		if (strcasecmp(keys[id].section, section) == 0) {
			loader->section_at[id] = loader->line;
			known = true;
		}
	}
	if (!known)
		fail(loader, -EINVAL, loader->line,
		     "[%.64s]: unknown section; there are [cluster], [node], [etcd] and [daemon]",
		     section);
	else if (*rest && !strchr("#;", *rest))
		fail(loader, -EINVAL, loader->line, "[%s]: a heading needs a line of its own",
		     section);
}

static bool has_text_after_cr(const char *line)
{
	const char *cr = strchrnul(line, '\r');

	return cr[strspn(cr, BLANKS)];
}

/* As fgets(), for inih, which would split a long line and stop reading one at a NUL. */
static char *read_line(char *line, int size, void *arg)
{
	struct loader *loader = arg;
	int length = 0, byte;

	while (length < size - 1 && (byte = getc(loader->file)) != EOF && byte != '\n')
		line[length++] = (char)byte;
	line[length] = '\0';
	loader->line++;

	if (ferror(loader->file))
		fail(loader, -errno, 0, "%m");
	else if (strlen(line) < (size_t)length)
		fail(loader, -EINVAL, loader->line, "holds NUL bytes; save the file as UTF-8");
	else if (length == size - 1)
		fail(loader, -EINVAL, loader->line, "longer than %d bytes", MAX_LINE_BYTES);
	else if (has_text_after_cr(line))
		fail(loader, -EINVAL, loader->line,
		     "lines must end in LF or CRLF, not in CR alone");
	else
		check_heading(loader, line);
	return loader->status || (!length && feof(loader->file)) ? NULL : line;
}

static void parse(struct loader *loader)
{
	int bad_line;

	ini_max_line = MAX_LINE_BYTES + 2;
	/* Otherwise an indented key would continue the value above it. */
	ini_allow_multiline = false;
	ini_inline_comment_prefixes = "#;";
	ini_stop_on_first_error = true;
	bad_line = ini_parse_stream(read_line, loader, handle_key, loader);
	if (bad_line)
		fail(loader, -EINVAL, bad_line, "expected \"[section]\" or \"key = value\"");
}

static void name_node_after_host(struct loader *loader)
{
	char host[HOST_NAME_MAX + 1];
	const char *problem;

	ASSERT(gethostname(host, sizeof(host)) == 0);
	*strchrnul(host, '.') = '\0';
	problem = read_node(loader, host);
	if (problem)
		fail_key(loader, NODE,
			 arena_printf(loader->arena, "not set, and the host name %s", problem));
}

static void complete(struct loader *loader)
{
	for (enum key_id id = 0; id < KEYS; id++) {
		if (keys[id].required && !loader->set_at[id])
			fail_key(loader, id, "required, but not set");
	}
	if (loader->remote && !loader->plaintext)
		fail_key(loader, loader->set_at[PLAINTEXT] ? PLAINTEXT : ENDPOINTS,
			 arena_printf(loader->arena,
				      "traffic to %.64s is neither encrypted nor authenticated; "
				      "set \"plaintext = yes\" in [etcd] to accept that",
				      loader->remote));
	if (!loader->set_at[NODE])
		name_node_after_host(loader);
}

int config_load(struct config *config, const char *path, char *error, size_t error_size)
{
	struct loader loader = { .config = config, .arena = arena_new(), .path = path };

	loader.error = error;
	loader.error_size = error_size;
	*config = (struct config){
		.timeout_ms = 2000,
		.workers = 2,
		.socket = "/run/etlm/etlmd.sock",
	};
	loader.file = fopen(path, "re");
	if (loader.file) {
		parse(&loader);
		fclose(loader.file);
		complete(&loader);
	} else {
		fail(&loader, -errno, 0, "%m");
	}
	if (loader.status)
		config_fini(config);
	arena_free(loader.arena);
	return loader.status;
}

void config_fini(struct config *config)
{
	for (size_t i = 0; i < config->endpoint_count; i++)
		free(config->endpoints[i]);
	free(config->endpoints);
	*config = (struct config){ 0 };
}
