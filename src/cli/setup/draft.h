/* SPDX-License-Identifier: Apache-2.0 */
/* etlm.conf while it is being changed. Lines that are not changed stay as they were written. */
#ifndef ETLM_CLI_SETUP_DRAFT_H
#define ETLM_CLI_SETUP_DRAFT_H

#include "cli/setup/setup.h"

#define DRAFT_NODE_OPTIONS                                                                         \
	{ "node", "NAME", "this node's name; default: the host name" },                            \
		{ "fence", "METHODS", "any of reservation, agent, ec2 and watchdog, in order" },   \
	{                                                                                          \
		"agent", "PROGRAM", "the fence agent"                                              \
	}

struct draft;

/* An empty one if there is no file. */
struct draft *draft_load(struct setup *setup);

/* NULL if the key is not set. */
const char *draft_get(const struct draft *draft, const char *section, const char *key);
bool draft_set(struct draft *draft, const char *section, const char *key, const char *value);
/* The same, but leaves a key alone that is set. */
bool draft_offer(struct draft *draft, const char *section, const char *key, const char *value);
/* The same, but refuses if the key has another value. */
bool draft_require(struct draft *draft, const char *section, const char *key, const char *value);
void draft_unset(struct draft *draft, const char *section, const char *key);
/* Sets what DRAFT_NODE_OPTIONS ask for. Call it before the endpoints are set. */
bool draft_take_options(struct draft *draft);

/* What the draft means, if it is valid. This replaces the invocation's configuration. */
const struct config *draft_parse(struct draft *draft);
/* Keeps the file's owner and mode, and removes a file that has nothing left in it. */
bool draft_save(struct draft *draft);

#endif
