// SPDX-License-Identifier: Apache-2.0
#include "config/config.h"

#include <errno.h>
#include <ini.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/must.h"
#include "base/nearest.h"
#include "config/endpoint.h"
#include "config/instance.h"
#include "config/keys.h"
#include "config/values.h"

#define MAX_LINE_BYTES 8192
#define METADATA_URL "http://169.254.169.254"
/* A command answers within 2 s. A service may start before the network is quite up. */
#define COMMAND_PATIENCE_MS 1500
#define SERVICE_PATIENCE_MS 30000
#define BLANKS " \t\r\n"
#define NO_BREAK_SPACE "\xc2\xa0"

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
	if (earlier && id != AGENT_OPTION)
		problem = arena_printf(loader->arena, "already set on line %d", earlier);
	else
		problem = *value ? key_read(loader, id, value) : "has no value";
	if (problem)
		fail_key(loader, id, problem);
}

static const char *list_more(struct loader *loader, const char *list, const char *item)
{
	return arena_printf(loader->arena, "%s%s%s", list, *list ? ", " : "", item);
}

static const char *suggest_key(struct loader *loader, const char *section, const char *name)
{
	struct nearest nearest = { .typed = name };
	const char *choices = "", *homes = "";

	for (enum key_id id = 0; id < KEYS; id++) {
		if (strcasecmp(keys[id].section, section) == 0) {
			nearest_offer(&nearest, keys[id].name);
			choices = list_more(loader, choices, keys[id].name);
		} else if (key_is_named(id, name)) {
			homes = list_more(loader, homes,
					  arena_printf(loader->arena, "[%s]", keys[id].section));
		}
	}
	if (*homes)
		return arena_printf(loader->arena, "it belongs in %s", homes);
	if (nearest.word)
		return arena_printf(loader->arena, "did you mean \"%s\"?", nearest.word);
	return arena_printf(loader->arena, "this section has %s", choices);
}

static const char *suggest_section(struct loader *loader, const char *section)
{
	struct nearest nearest = { .typed = section };
	const char *choices = "";

	for (enum key_id id = 0; id < KEYS; id++) {
		if (id && strcmp(keys[id].section, keys[id - 1].section) == 0)
			continue;
		nearest_offer(&nearest, keys[id].section);
		choices = list_more(loader, choices, keys[id].section);
	}
	if (nearest.word)
		return arena_printf(loader->arena, "did you mean [%s]?", nearest.word);
	return arena_printf(loader->arena, "there are %s", choices);
}

static int handle_key(void *arg, const char *heading, const char *name, const char *rest)
{
	struct loader *loader = arg;
	const char *section = unwrapped(loader, heading, strlen(heading));
	char *value = arena_copy(loader->arena, rest, strlen(rest));

	value_drop_comment(value);
	/* Pasted from a web page, it would look right in any other message. */
	if (strstr(name, NO_BREAK_SPACE) || strstr(value, NO_BREAK_SPACE))
		fail(loader, -EINVAL, loader->line,
		     "[%s] %.64s: replace the no-break space (U+00A0) with a plain one", section,
		     name);
	for (enum key_id id = 0; id < KEYS; id++) {
		if (strcasecmp(keys[id].section, section) == 0 && key_is_named(id, name)) {
			loader->name = name;
			set_key(loader, id, value_unwrap(value));
			return true;
		}
	}
	if (*section)
		fail(loader, -EINVAL, loader->line, "[%s] %.64s: unknown key; %s", section, name,
		     suggest_key(loader, section, name));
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
		fail(loader, -EINVAL, loader->line, "[%.64s]: unknown section; %s", section,
		     suggest_section(loader, section));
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
	else if (strpbrk(line, "\f\v"))
		fail(loader, -EINVAL, loader->line, "holds a form feed or a vertical tab");
	else
		check_heading(loader, line);
	return loader->status || (!length && feof(loader->file)) ? NULL : line;
}

static void parse(struct loader *loader)
{
	struct stat file;
	int bad_line;

	loader->world_readable = !fstat(fileno(loader->file), &file) && file.st_mode & S_IROTH;
	ini_max_line = MAX_LINE_BYTES + 2;
	/* Otherwise an indented key would continue the value above it. */
	ini_allow_multiline = false;
	/* inih would end a password at a '#' even within quotes. */
	ini_allow_inline_comments = false;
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
	problem = key_read(loader, NODE, host);
	if (problem)
		fail_key(loader, NODE,
			 arena_printf(loader->arena, "not set, and the host name %s", problem));
}

static void require_with(struct loader *loader, enum key_id needed, enum key_id by)
{
	if (loader->set_at[by] && !loader->set_at[needed])
		fail_key(loader, needed,
			 arena_printf(loader->arena, "required, since %s is set", keys[by].name));
}

static void check_access(struct loader *loader)
{
	bool is_encrypted = loader->config->access.ca;

	require_with(loader, CA, CERT);
	require_with(loader, CERT, PRIVATE_KEY);
	require_with(loader, PRIVATE_KEY, CERT);
	require_with(loader, USER, PASSWORD_FILE);
	require_with(loader, PASSWORD_FILE, USER);
	if (loader->schemes & SCHEME_HTTPS && !is_encrypted)
		fail_key(loader, CA, "required, since an endpoint starts with https://");
	if (loader->schemes & SCHEME_HTTP && is_encrypted)
		fail_key(loader, ENDPOINTS, "http:// is plain text, but ca asks for TLS");
	if (is_encrypted || loader->plaintext)
		return;
	if (loader->remote)
		fail_key(loader, loader->set_at[PLAINTEXT] ? PLAINTEXT : ENDPOINTS,
			 arena_printf(loader->arena,
				      "traffic to %.64s would not be encrypted; set ca for TLS, or "
				      "\"plaintext = yes\" to accept that",
				      loader->remote));
	if (loader->config->access.discover)
		fail_key(loader, DISCOVER,
			 "may lead beyond loopback; set ca for TLS, or \"plaintext = yes\"");
}

static void identify_instance(struct loader *loader, bool for_service)
{
	struct config *config = loader->config;
	const char *failure;
	int error;

	/* Copied to another node, it would pass for proof that this one has stopped. */
	if (loader->set_at[EC2_INSTANCE])
		fail_key(loader, EC2_INSTANCE,
			 "remove it; with [aws] enabled it comes from the metadata service");
	if (!config->fence.ec2.metadata_url)
		config->fence.ec2.metadata_url = METADATA_URL;
	if (loader->status || (loader->set_at[NODE] && !for_service))
		return;
	error = instance_find(config, COMMAND_PATIENCE_MS, &failure);
	if (error == -ETIMEDOUT && for_service) {
		fprintf(stderr, "warning: waiting for this instance's id: %s\n", failure);
		error = instance_find(config, SERVICE_PATIENCE_MS, &failure);
	}
	if (error)
		fail(loader, -EHOSTUNREACH, loader->set_at[AWS_ENABLED],
		     "[aws] enabled: cannot learn this instance's id: %s", failure);
	else if (!loader->set_at[NODE])
		snprintf(config->node, sizeof(config->node), "%s", config->fence.ec2.instance);
}

static void complete(struct loader *loader, bool for_service)
{
	struct config *config = loader->config;

	for (enum key_id id = 0; id < KEYS; id++) {
		if (keys[id].required && !loader->set_at[id])
			fail_key(loader, id, "required, but not set");
	}
	check_access(loader);
	if (config_fences_by(config, FENCE_BY_AGENT) && !loader->set_at[AGENT_PROGRAM])
		fail_key(loader, AGENT_PROGRAM, "required, since [fence] methods lists agent");
	if (!loader->set_at[METRICS_LISTEN])
		key_read(loader, METRICS_LISTEN, (char[]){ "127.0.0.1" });
	if (config->aws.enabled)
		identify_instance(loader, for_service);
	else if (!loader->set_at[NODE])
		name_node_after_host(loader);
	if (!loader->set_at[AGENT_PLUG])
		memcpy(config->fence.agent.plug, config->node, sizeof(config->node));
}

static int load(struct config *config, const char *path, bool for_service, char *error,
		size_t error_size)
{
	struct loader loader = { .config = config, .arena = arena_new(), .path = path };

	loader.error = error;
	loader.error_size = error_size;
	*config = (struct config){
		.timeout_ms = 2000,
		.quota_mib = 2048,
		.workers = get_nprocs() > 1 ? 2 : 1,
		.socket = "/run/etlm/etlmd.sock",
		.fence = {
			.methods = { FENCE_BY_RESERVATION },
			.method_count = 1,
			.limits = {
				[FENCE_BY_RESERVATION] = { .timeout_ms = 10000, .retries = 2 },
				[FENCE_BY_AGENT] = { .timeout_ms = 60000, .retries = 1 },
				[FENCE_BY_EC2] = { .timeout_ms = 120000, .retries = 1 },
			},
			.drain_ms = 30000,
			.watchdog = { .device = "/dev/watchdog", .timeout_s = 10, .outage_s = 130 },
		},
		.aws.timeout_ms = 600000,
		.texts = arena_new(),
	};
	loader.file = fopen(path, "re");
	if (loader.file) {
		parse(&loader);
		fclose(loader.file);
		complete(&loader, for_service);
	} else {
		fail(&loader, -errno, 0, "%m");
	}
	if (loader.status)
		config_fini(config);
	arena_free(loader.arena);
	return loader.status;
}

int config_load(struct config *config, const char *path, char *error, size_t error_size)
{
	return load(config, path, false, error, error_size);
}

int config_load_for_service(struct config *config, const char *path, char *error, size_t error_size)
{
	return load(config, path, true, error, error_size);
}

void config_fini(struct config *config)
{
	free(config->endpoints);
	free(config->fence.agent.options);
	if (config->texts)
		arena_free(config->texts);
	*config = (struct config){ 0 };
}

bool config_add_endpoint(struct config *config, const char *address)
{
	for (size_t i = 0; i < config->endpoint_count; i++) {
		if (strcasecmp(config->endpoints[i], address) == 0)
			return false;
	}
	*APPEND(config->endpoints, config->endpoint_count) =
		arena_printf(config->texts, "%s", address);
	return true;
}

const char *config_runtime_path(struct arena *arena, const struct config *config, const char *name)
{
	return arena_printf(arena, "%.*s/%s", (int)(strrchr(config->socket, '/') - config->socket),
			    config->socket, name);
}

bool config_fences_by(const struct config *config, enum fence_method method)
{
	for (size_t i = 0; i < config->fence.method_count; i++) {
		if (config->fence.methods[i] == method)
			return true;
	}
	return false;
}
