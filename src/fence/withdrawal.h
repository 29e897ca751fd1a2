/* SPDX-License-Identifier: Apache-2.0 */
/* Makes GFS2 withdraw from a volume. */
#ifndef ETLM_FENCE_WITHDRAWAL_H
#define ETLM_FENCE_WITHDRAWAL_H

#include "cluster/fence_job.h"
#include "fence/site.h"

/* Blocks until GFS2 is done, which may be never. Does nothing unless the volume is mounted. */
void withdrawal_run(const struct site *site, struct fence_job *job);

#endif
