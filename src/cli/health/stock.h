/* SPDX-License-Identifier: Apache-2.0 */
/* Sums up an etlmfs volume's arenas and sessions, in memory that grows only with its nodes. */
#ifndef ETLM_CLI_STOCK_H
#define ETLM_CLI_STOCK_H

#include <jansson.h>

#include "cluster/census.h"
#include "fs/format/records.h"
#include "tool/client.h"

struct arena_owner {
	struct identity boot;
	uint64_t arenas, free_blocks;
};

/* Starts zeroed. */
struct stock {
	struct fs_super super; /* of no blocks if it is missing or unreadable */
	uint64_t used_blocks;
	struct arena_owner *owners;
	size_t owner_count;
	json_t *sessions;
	/* Optional: it is given each unreadable key. */
	client_key_fn *unreadable;
	void *arg;
};

/* Returns the client's status. Read the census afterwards, so that it knows every owner. */
int stock_read(struct stock *stock, struct client *client);
/* Adds "sessions" and "space" to @summary. */
void stock_describe(const struct stock *stock, const struct census *census, json_t *summary);
void stock_fini(struct stock *stock);

#endif
