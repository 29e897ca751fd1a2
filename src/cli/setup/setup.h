/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One run of a command that sets a node up. In this folder, a function that takes the setup and
 * returns false or NULL has left the reason in it, and what it returns lasts until the run ends.
 */
#ifndef ETLM_CLI_SETUP_SETUP_H
#define ETLM_CLI_SETUP_SETUP_H

#include <stdint.h>

#include "cli/command.h"

#define SETUP_TIMEOUT_OPTION                                                                       \
	{                                                                                          \
		"timeout", "TIME", "how long to keep trying; default: 5min"                        \
	}

struct setup {
	struct invocation *invocation;
	struct arena *arena;
	const char *config_path, *folder; /* absolute */
	uint64_t deadline_ms;
	const char *error;
	bool refused; /* trying again would not help */
	const char *last_said;
	json_t *kept;
};

/* Runs @work, and prints its result or the error. The command has SETUP_TIMEOUT_OPTION. */
int setup_run(struct invocation *invocation, json_t *(*work)(struct setup *setup),
	      void (*print)(const json_t *result));

/* Makes the configuration's folder, and keeps other runs out of it until the process ends. */
bool setup_lock(struct setup *setup);
/* A file in that folder. */
const char *setup_path(struct setup *setup, const char *name);
const char *setup_absolute(struct setup *setup, const char *path);
/* Takes the reference, which may be NULL. */
json_t *setup_keep(struct setup *setup, json_t *json);

/* Both return false. */
__attribute__((format(printf, 2, 3))) bool setup_fail(struct setup *setup, const char *format, ...);
#define setup_refuse(setup, ...) ((setup)->refused = true, setup_fail(setup, __VA_ARGS__))

/* Tells the operator, on standard error, unless it was the last thing said. */
void setup_say(struct setup *setup, const char *text);
/* After a failure: says what it was and pauses. False if it was a refusal, or time is up. */
bool setup_may_retry(struct setup *setup);
/* For a loop of steps: whether to take another, after one that @succeeded or not. */
bool setup_may_go_on(struct setup *setup, bool succeeded);
unsigned setup_left_ms(const struct setup *setup);

#endif
