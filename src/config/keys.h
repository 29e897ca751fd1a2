/* SPDX-License-Identifier: Apache-2.0 */
/* The keys of the configuration file, and what each accepts. Private to the loader. */
#ifndef ETLM_CONFIG_KEYS_H
#define ETLM_CONFIG_KEYS_H

#include <stdio.h>

#include "base/arena.h"
#include "config/config.h"

enum key_id {
	CLUSTER,
	NODE,
	ENDPOINTS,
	PLAINTEXT,
	CA,
	CERT,
	PRIVATE_KEY,
	USER,
	PASSWORD_FILE,
	PREFIX,
	DISCOVER,
	TIMEOUT,
	QUOTA,
	LEAN,
	WORKERS,
	SOCKET,
	DEBUG,
	METRICS_LISTEN,
	METHODS,
	RESERVATION_TIMEOUT,
	RESERVATION_RETRIES,
	RESERVATION_DRAIN,
	AGENT_PROGRAM,
	AGENT_PLUG,
	AGENT_OPTION,
	AGENT_TIMEOUT,
	AGENT_RETRIES,
	EC2_REGION,
	EC2_INSTANCE,
	EC2_ENDPOINT,
	EC2_METADATA,
	EC2_TIMEOUT,
	EC2_RETRIES,
	WATCHDOG_DEVICE,
	WATCHDOG_TIMEOUT,
	WATCHDOG_OUTAGE,
	AWS_ENABLED,
	AWS_ENDPOINT,
	AWS_HOOK,
	AWS_TIMEOUT,
	KEYS
};

struct loader {
	struct config *config;
	struct arena *arena;
	FILE *file;
	int line;
	const struct key *key;		    /* being read */
	const char *name;		    /* as that key is written */
	int set_at[KEYS], section_at[KEYS]; /* lines, or 0 */
	bool plaintext, world_readable;
	const char *remote; /* the first endpoint that is not loopback */
	unsigned schemes;   /* that the endpoints spell out */

	const char *path;
	char *error;
	size_t error_size;
	int status;
};

struct key {
	const char *section, *name;
	const char *(*read)(struct loader *loader, char *value);
	size_t offset; /* in struct config, for a reader that serves several keys */
	unsigned min, max;
	bool required;
};

extern const struct key keys[KEYS];

bool key_is_named(enum key_id id, const char *name);
/* Returns NULL, or what is wrong with the value. */
const char *key_read(struct loader *loader, enum key_id id, char *value);

#endif
