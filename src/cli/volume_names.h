/* SPDX-License-Identifier: Apache-2.0 */
/* Finds a cluster's volumes without reading their locks. */
#ifndef ETLM_CLI_VOLUME_NAMES_H
#define ETLM_CLI_VOLUME_NAMES_H

#include "tool/client.h"

/* Each step reads one key, and then passes over the rest of that key's volume. */
struct volume_search {
	struct arena *arena; /* owns the strings */
	const char *prefix;
	struct etcd_span rest; /* .key is NULL at the end */
	const char *known;
	const char *found; /* the name of the volume that the last step came upon, or NULL */
};

void volume_search_init(struct volume_search *search, struct arena *arena, const char *cluster);
/*
 * The read for the next step, whose result goes to volume_search_take(). @known, if not NULL, is
 * the prefix of the next volume that need not be found. That saves etcd counting its keys.
 */
struct etcd_txn *volume_search_ask(struct volume_search *search, const char *known);
client_result_fn volume_search_take;

/* It may call the client, and returns its status. @name lives as long as the client. */
typedef int volume_name_fn(void *arg, struct client *client, const char *name);

/* All the steps, in the order of the keys. Returns the first status that is not 0. */
int volume_names_visit(struct client *client, volume_name_fn *visit, void *arg);

#endif
