/* SPDX-License-Identifier: Apache-2.0 */
/* Makes the fencer of this machine. */
#ifndef ETLM_FENCE_OPEN_H
#define ETLM_FENCE_OPEN_H

#include "config/config.h"
#include "fence/fencer.h"

/* Never fails: a way that does not work shows when a volume enrols. @config outlives close(). */
struct fencer *fencer_open(uv_loop_t *loop, const struct config *config,
			   const struct identity *self);

/* The hardware's UUID in lower case, or "" if it is unreadable or one that many machines share. */
void machine_id_read(char machine[UUID_TEXT_BYTES]);

#endif
