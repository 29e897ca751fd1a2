// SPDX-License-Identifier: Apache-2.0
#include "cli/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/must.h"
#include "config/values.h"
#include "config/voters.h"
#include "etcd/schema.h"

#define MESSAGE_BYTES 4096

void invocation_refuse(const char *what, const char *word)
{
	syntax_refuse(&(struct syntax){ COMMAND_SYNTAX }, "%s \"%s\"", what, word);
}

const struct config *invocation_config(struct invocation *invocation)
{
	char error[MESSAGE_BYTES];
	int status;

	if (invocation->config.texts)
		return &invocation->config;
	status = config_load(&invocation->config, invocation->config_path, error, sizeof(error));
	if (status)
		exit(invocation_fail_to_load(invocation, status, error));
	voters_recall(&invocation->config);
	return &invocation->config;
}

const char *invocation_node(const struct invocation *invocation)
{
	if (!schema_name_valid(invocation->operand))
		invocation_refuse("no node can be named", invocation->operand);
	return invocation->operand;
}

const char *invocation_option(const struct invocation *invocation, const char *name)
{
	const struct command_option *options = invocation->command->options;
	size_t index = 0;

	while (options[index].name && strcmp(options[index].name, name) != 0)
		index++;
	ASSERT(options[index].name);
	return invocation->values[index];
}

unsigned invocation_number(const struct invocation *invocation, const char *name, unsigned min,
			   unsigned max, unsigned fallback)
{
	const char *word = invocation_option(invocation, name);
	unsigned number = fallback;

	if (word && !value_read_number(word, min, max, &number))
		invocation_refuse(arena_printf(invocation->arena,
					       "--%s takes a whole number from %u to %u, not", name,
					       min, max),
				  word);
	return number;
}

unsigned invocation_duration_ms(const struct invocation *invocation, const char *name,
				unsigned min_ms, unsigned max_ms, unsigned fallback_ms)
{
	const char *word = invocation_option(invocation, name);
	struct arena *arena = invocation->arena;
	unsigned ms = fallback_ms;

	if (word && !value_read_duration(word, min_ms, max_ms, &ms))
		invocation_refuse(arena_printf(arena, "--%s takes %s, not", name,
					       value_describe_durations(arena, min_ms, max_ms)),
				  word);
	return ms;
}

static void print_as(const struct invocation *invocation, json_t *result,
		     void (*print)(const json_t *result), size_t layout)
{
	if (invocation->as_json) {
		json_dumpf(result, stdout, layout | JSON_ENSURE_ASCII);
		putchar('\n');
	} else if (print) {
		print(result);
	}
	json_decref(result);
}

void invocation_print(const struct invocation *invocation, json_t *result,
		      void (*print)(const json_t *result))
{
	print_as(invocation, result, print, JSON_INDENT(2));
}

void invocation_print_report(const struct invocation *invocation, json_t *report,
			     void (*print)(const json_t *report))
{
	print_as(invocation, report, print, JSON_REAL_PRECISION(4));
}

int invocation_fail(const struct invocation *invocation, const char *format, ...)
{
	char message[MESSAGE_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_make_printable(message);
	fprintf(stderr, "error: %s\n", message);
	invocation_print(invocation, json_pack("{ss}", "error", message), NULL);
	return EXIT_FAILURE;
}

int invocation_fail_to_load(const struct invocation *invocation, int status, const char *error)
{
	invocation_fail(invocation, "%s", error);
	/* A silent metadata service is no mistake in the file. */
	return status == -EHOSTUNREACH ? EXIT_FAILURE : EXIT_USAGE;
}
