// SPDX-License-Identifier: Apache-2.0
#include "config/keys.h"

#include <ctype.h>
#include <string.h>

#include "base/must.h"
#include "config/endpoint.h"
#include "config/values.h"

#define SECOND 1000
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define MAX_WORD_BYTES 128
/* It lengthens each key of a commit after that has been sized for etcd's limit. */
#define MAX_PREFIX_BYTES 32
#define PUNCTUATION "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
#define MAX_RETRIES 10
#define OPTION_PREFIX "option."
#define SEPARATORS ", \t"

const char *const fence_method_names[FENCE_METHODS] = {
	[FENCE_BY_RESERVATION] = "reservation",
	[FENCE_BY_AGENT] = "agent",
	[FENCE_BY_EC2] = "ec2",
	[FENCE_BY_WATCHDOG] = "watchdog",
};

static char *keep(struct loader *loader, const char *text)
{
	return arena_copy(loader->config->texts, text, strlen(text));
}

static void *field(struct loader *loader)
{
	return (char *)loader->config + loader->key->offset;
}

static const char *keep_in_field(struct loader *loader, const char *text)
{
	*(const char **)field(loader) = keep(loader, text);
	return NULL;
}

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
	struct endpoint endpoint;
	const char *problem = endpoint_parse(loader->arena, text, &endpoint);

	if (problem)
		return problem;
	if (!config_add_endpoint(loader->config, endpoint.address))
		return "is listed twice";
	if (!endpoint.loopback && !loader->remote)
		loader->remote = endpoint.address;
	loader->schemes |= endpoint.scheme;
	return NULL;
}

static const char *read_endpoints(struct loader *loader, char *value)
{
	char *item;

	while ((item = strsep(&value, SEPARATORS))) {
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

static const char *read_switch(struct loader *loader, char *value)
{
	return read_bool(loader, value, field(loader));
}

static const char *read_number(struct loader *loader, char *value)
{
	unsigned min = loader->key->min, max = loader->key->max;

	if (value_read_number(value, min, max, field(loader)))
		return NULL;
	return refuse(loader, value,
		      arena_printf(loader->arena, "a whole number from %u to %u", min, max));
}

static const char *read_ms(struct loader *loader, char *value)
{
	unsigned min = loader->key->min, max = loader->key->max;

	if (value_read_duration(value, min, max, field(loader)))
		return NULL;
	return refuse(loader, value, value_describe_durations(loader->arena, min, max));
}

static const char *read_seconds(struct loader *loader, char *value)
{
	const char *problem = read_ms(loader, value);
	unsigned *time = field(loader);

	if (!problem && *time % SECOND)
		return refuse(loader, value, "a whole number of seconds");
	*time /= SECOND;
	return problem;
}

static const char *read_word(struct loader *loader, char *value)
{
	char word[MAX_WORD_BYTES + 1];

	if (!value_read_name(value, PUNCTUATION, word, loader->key->max + 1))
		return refuse(loader, value,
			      arena_printf(loader->arena,
					   "1 to %u printable ASCII characters without spaces",
					   loader->key->max));
	return keep_in_field(loader, word);
}

static bool is_file_path(const char *text)
{
	return *text == '/' && text[strlen(text) - 1] != '/';
}

static const char *read_socket(struct loader *loader, char *value)
{
	size_t size = strlen(value) + 1;

	if (!is_file_path(value) || size > sizeof(loader->config->socket))
		return refuse(loader, value, "a file's absolute path of at most 107 bytes");
	memcpy(loader->config->socket, value, size);
	return NULL;
}

static const char *read_path(struct loader *loader, char *value)
{
	if (!is_file_path(value))
		return refuse(loader, value, "a file's absolute path");
	return keep_in_field(loader, value);
}

static const char *read_listen(struct loader *loader, char *value)
{
	const char *problem;
	bool on;

	if (value_read_bool(value, &on) && !on)
		return NULL;
	problem = endpoint_parse_listen(loader->config->texts, value, METRICS_PORT, field(loader));
	return problem ? arena_printf(loader->arena, "\"%.64s\" %s; write ADDRESS:PORT or off",
				      value, problem)
		       : NULL;
}

static const char *read_url(struct loader *loader, char *value)
{
	if (strcasestr(value, "http://") != value && strcasestr(value, "https://") != value)
		return refuse(loader, value, "an http:// or https:// URL");
	return keep_in_field(loader, value);
}

static const char *read_aws_name(struct loader *loader, char *value)
{
	char name[32];

	if (!value_read_name(value, "-", name, sizeof(name)))
		return refuse(loader, value, "1 to 31 letters, digits and '-'");
	return keep_in_field(loader, name);
}

static const char *read_hook(struct loader *loader, char *value)
{
	char name[256];

	if (!value_read_name(value, "-_/", name, sizeof(name)))
		return refuse(loader, value, "1 to 255 letters, digits, '-', '_' and '/'");
	return keep_in_field(loader, name);
}

static const char *add_method(struct loader *loader, const char *name)
{
	struct fence_config *fence = &loader->config->fence;

	for (enum fence_method method = 0; method < FENCE_METHODS; method++) {
		if (strcasecmp(name, fence_method_names[method]) != 0)
			continue;
		if (config_fences_by(loader->config, method))
			return arena_printf(loader->arena, "\"%s\" is listed twice", name);
		fence->methods[fence->method_count++] = method;
		return NULL;
	}
	return refuse(loader, name, "reservation, agent, ec2 or watchdog");
}

static const char *read_methods(struct loader *loader, char *value)
{
	char *item;

	loader->config->fence.method_count = 0;
	while ((item = strsep(&value, SEPARATORS))) {
		const char *name = value_unwrap(item);
		const char *problem = *name ? add_method(loader, name) : NULL;

		if (problem)
			return problem;
	}
	return loader->config->fence.method_count ? NULL : "lists no method";
}

static const char *read_plug(struct loader *loader, char *value)
{
	struct agent_config *agent = &loader->config->fence.agent;

	if (value_read_name(value, PUNCTUATION, agent->plug, sizeof(agent->plug)))
		return NULL;
	return refuse(loader, value, "1 to 63 printable ASCII characters without spaces");
}

/* Agents' own names for them. "password_script" and its like only say where a secret is. */
static bool names_secret(const char *name)
{
	static const char *const secrets[] = { "pass", "secret", "token", "key", "community" };
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
		found |= strstr(name, secrets[i]) != NULL;
	return found && !strstr(name, "script") && !strstr(name, "file");
}

/* The value may be a secret, so no message quotes it. */
static const char *read_option(struct loader *loader, char *value)
{
	/* "option" and "nodename" are older agents' words for the action and the plug. */
	static const char *const ours[] = { "action", "option", "plug", "port", "nodename" };
	struct agent_config *agent = &loader->config->fence.agent;
	char name[64];
	char *line;

	if (!value_read_name(loader->name + strlen(OPTION_PREFIX), "-_", name, sizeof(name)))
		return "NAME must be 1 to 63 letters, digits, '-' and '_'";
	/* An agent passes over a name in any other case without a word. */
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	for (size_t i = 0; i < ARRAY_SIZE(ours); i++) {
		if (strcmp(name, ours[i]) == 0)
			return arena_printf(loader->arena, "%s is for etlm to set", name);
	}
	line = arena_printf(loader->config->texts, "%s=%s", name, value);
	for (size_t i = 0; i < agent->option_count; i++) {
		if (strncmp(agent->options[i], line, strlen(name) + 1) == 0)
			return arena_printf(loader->arena, "%s is already set", name);
	}
	*APPEND(agent->options, agent->option_count) = line;
	if (loader->world_readable && names_secret(name))
		loader->config->exposed_option = keep(loader, name);
	return NULL;
}

#define INTO(member) .offset = offsetof(struct config, member)
#define NUMBER(member, low, high) read_number, INTO(member), .min = (low), .max = (high)
#define MS(member, low, high) read_ms, INTO(member), .min = (low), .max = (high)
#define SECONDS(member, low, high) read_seconds, INTO(member), .min = (low), .max = (high)
#define WORD(member, bytes) read_word, INTO(member), .max = (bytes)
#define TIMEOUT_OF(method) MS(fence.limits[method].timeout_ms, 100, HOUR)
#define RETRIES_OF(method) NUMBER(fence.limits[method].retries, 0, MAX_RETRIES)

const struct key keys[KEYS] = {
	[CLUSTER] = { "cluster", "name", read_cluster, .required = true },
	[NODE] = { "node", "name", .read = read_node },
	[ENDPOINTS] = { "etcd", "endpoints", read_endpoints, .required = true },
	[PLAINTEXT] = { "etcd", "plaintext", .read = read_plaintext },
	[CA] = { "etcd", "ca", read_path, INTO(access.ca) },
	[CERT] = { "etcd", "cert", read_path, INTO(access.cert) },
	[PRIVATE_KEY] = { "etcd", "key", read_path, INTO(access.key) },
	[USER] = { "etcd", "user", WORD(access.user, MAX_WORD_BYTES) },
	[PASSWORD_FILE] = { "etcd", "password_file", read_path, INTO(access.password_file) },
	[PREFIX] = { "etcd", "prefix", WORD(access.prefix, MAX_PREFIX_BYTES) },
	[DISCOVER] = { "etcd", "discover", read_switch, INTO(access.discover) },
	[TIMEOUT] = { "etcd", "timeout", MS(timeout_ms, 100, MINUTE) },
	[QUOTA] = { "etcd", "quota_mib", NUMBER(quota_mib, 1, 1048576) },
	[LEAN] = { "etcd", "lean", read_switch, INTO(lean) },
	[WORKERS] = { "daemon", "workers", NUMBER(workers, 1, 8) },
	[SOCKET] = { "daemon", "socket", .read = read_socket },
	[DEBUG] = { "daemon", "debug", read_switch, INTO(debug) },
	[METRICS_LISTEN] = { "metrics", "listen", read_listen, INTO(metrics) },
	[METHODS] = { "fence", "methods", .read = read_methods },
	[RESERVATION_TIMEOUT] = { "reservation", "timeout", TIMEOUT_OF(FENCE_BY_RESERVATION) },
	[RESERVATION_RETRIES] = { "reservation", "retries", RETRIES_OF(FENCE_BY_RESERVATION) },
	[RESERVATION_DRAIN] = { "reservation", "drain", MS(fence.drain_ms, 100, HOUR) },
	[AGENT_PROGRAM] = { "agent", "program", read_path, INTO(fence.agent.program) },
	[AGENT_PLUG] = { "agent", "plug", .read = read_plug },
	[AGENT_OPTION] = { "agent", OPTION_PREFIX "NAME", .read = read_option },
	[AGENT_TIMEOUT] = { "agent", "timeout", TIMEOUT_OF(FENCE_BY_AGENT) },
	[AGENT_RETRIES] = { "agent", "retries", RETRIES_OF(FENCE_BY_AGENT) },
	[EC2_REGION] = { "ec2", "region", read_aws_name, INTO(fence.ec2.region) },
	[EC2_INSTANCE] = { "ec2", "instance", read_aws_name, INTO(fence.ec2.instance) },
	[EC2_ENDPOINT] = { "ec2", "endpoint", read_url, INTO(fence.ec2.endpoint) },
	[EC2_METADATA] = { "ec2", "metadata_url", read_url, INTO(fence.ec2.metadata_url) },
	[EC2_TIMEOUT] = { "ec2", "timeout", TIMEOUT_OF(FENCE_BY_EC2) },
	[EC2_RETRIES] = { "ec2", "retries", RETRIES_OF(FENCE_BY_EC2) },
	[WATCHDOG_DEVICE] = { "watchdog", "device", read_path, INTO(fence.watchdog.device) },
	[WATCHDOG_TIMEOUT] = { "watchdog", "timeout",
			       SECONDS(fence.watchdog.timeout_s, 2 * SECOND, 10 * MINUTE) },
	[WATCHDOG_OUTAGE] = { "watchdog", "outage",
			      SECONDS(fence.watchdog.outage_s, 5 * SECOND, HOUR) },
	[AWS_ENABLED] = { "aws", "enabled", read_switch, INTO(aws.enabled) },
	[AWS_ENDPOINT] = { "aws", "autoscaling_endpoint", read_url, INTO(aws.endpoint) },
	[AWS_HOOK] = { "aws", "hook", read_hook, INTO(aws.hook) },
	[AWS_TIMEOUT] = { "aws", "drain_timeout", MS(aws.timeout_ms, 100, 24 * HOUR) },
};

bool key_is_named(enum key_id id, const char *name)
{
	if (id == AGENT_OPTION)
		return strncasecmp(name, OPTION_PREFIX, strlen(OPTION_PREFIX)) == 0;
	return strcasecmp(keys[id].name, name) == 0;
}

const char *key_read(struct loader *loader, enum key_id id, char *value)
{
	loader->key = &keys[id];
	return keys[id].read(loader, value);
}
