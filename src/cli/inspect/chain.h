/* SPDX-License-Identifier: Apache-2.0 */
/* Picks the locks that answer a "why", and explains them. No I/O. */
#ifndef ETLM_CLI_INSPECT_CHAIN_H
#define ETLM_CLI_INSPECT_CHAIN_H

#include "cli/inspect/dossier.h"

#define CHAIN_MAX_LOCKS 50
#define CHAIN_MAX_CYCLES 10

/*
 * Starts from the locks that @subject asks about; if it asks about none, from those that have been
 * waited for since @long_ms. Returns "waiting", "locks", "more_locks" and "cycles", as
 * docs/stuck.md describes them.
 */
json_t *chain_explain(const struct dossier *dossier, const struct question *subject,
		      int64_t long_ms);

#endif
