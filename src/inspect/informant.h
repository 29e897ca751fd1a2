/* SPDX-License-Identifier: Apache-2.0 */
/* Tells "etlm why" on other nodes which of this node's processes hold or await a lock. */
#ifndef ETLM_INSPECT_INFORMANT_H
#define ETLM_INSPECT_INFORMANT_H

#include "config/config.h"
#include "inspect/evidence.h"

/* Between two searches. Each answers up to this many questions. */
#define INFORMANT_REST_MS 200
#define INFORMANT_BATCH 8

/* Runs on a thread of its own. @config must last until informant_stop(). */
struct informant *informant_start(const struct config *config);
/* The same, with /sys under @root. */
struct informant *informant_start_in(const struct config *config, const char *root);
/* The same, but it calls @search on its thread, with the configuration's socket. */
typedef void informant_search_fn(const char *socket, const struct question *question,
				 struct evidence *evidence);
struct informant *informant_start_with(const struct config *config, informant_search_fn *search);
void informant_stop(struct informant *informant);

#endif
