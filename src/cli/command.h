/* SPDX-License-Identifier: Apache-2.0 */
/* What a command of etlm is, and what it may ask of the command line. */
#ifndef ETLM_CLI_COMMAND_H
#define ETLM_CLI_COMMAND_H

#include <jansson.h>

#include "base/arena.h"
#include "base/syntax.h"
#include "config/config.h"

#define COMMAND_SYNTAX .program = "etlm", .exit_code = EXIT_USAGE
#define COMMAND_MAX_OPTIONS 16
#define OPTIONS(...) ((const struct command_option[]){ __VA_ARGS__, { 0 } })

struct command_option {
	const char *name;
	const char *argument; /* such as "FILE"; NULL for a switch */
	const char *help;
};

struct invocation {
	const struct command *command;
	struct arena *arena; /* lasts until the command has returned */
	const char *config_path;
	bool as_json;
	char *operand; /* or NULL */
	char *values[COMMAND_MAX_OPTIONS];
	struct config config; /* see invocation_config() */
};

struct command {
	const char *name;    /* one word, or two */
	const char *operand; /* such as "NODE", or "[PATH]" if it may be left out; NULL for none */
	const char *summary;
	const struct command_option *options; /* beyond --config and --json; may be NULL */
	const char *details;		      /* what it does, examples and exit codes */
	/* Prints its result, as JSON if asked, and returns the exit code. */
	int (*run)(struct invocation *invocation);
};

/* Each folder's commands, up to a NULL. */
extern const struct command *const setup_commands[],
	*const health_commands[], *const inspect_commands[],
					  *const trace_commands[], *const operate_commands[],
									   *const cloud_commands[];

/* These exit with EXIT_USAGE at a mistake. Use the command line before the configuration. */
_Noreturn void invocation_refuse(const char *what, const char *word);
const struct config *invocation_config(struct invocation *invocation);
/* The operand, as a node's name. */
const char *invocation_node(const struct invocation *invocation);
/* NULL if the option is absent, and "" for a switch that is there. */
const char *invocation_option(const struct invocation *invocation, const char *name);
/* These two return @fallback if the option is absent. */
unsigned invocation_number(const struct invocation *invocation, const char *name, unsigned min,
			   unsigned max, unsigned fallback);
unsigned invocation_duration_ms(const struct invocation *invocation, const char *name,
				unsigned min_ms, unsigned max_ms, unsigned fallback_ms);

/* Prints @result, as JSON or else with @print, and releases it. */
void invocation_print(const struct invocation *invocation, json_t *result,
		      void (*print)(const json_t *result));
/* The same for one of a series of reports, which in JSON takes one line. */
void invocation_print_report(const struct invocation *invocation, json_t *report,
			     void (*print)(const json_t *report));
/* Says why on standard error, and with --json also as {"error": ...}. Returns EXIT_FAILURE. */
int invocation_fail(const struct invocation *invocation, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The same for the @status and @error of config_load(). Returns the exit code. */
int invocation_fail_to_load(const struct invocation *invocation, int status, const char *error);

#endif
