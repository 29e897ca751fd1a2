/* SPDX-License-Identifier: Apache-2.0 */
/* Tells peers which of this node's processes hold or await a lock. */
#ifndef ETLM_INSPECT_INFORMANT_H
#define ETLM_INSPECT_INFORMANT_H

#include "config/config.h"

/* Runs on a thread of its own. @config must last until informant_stop(). */
struct informant *informant_start(const struct config *config);
void informant_stop(struct informant *informant);

#endif
