/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of a file's values that schema_lock.c leaves to schema_file.c. */
#ifndef ETLM_ETCD_SCHEMA_FILE_H
#define ETLM_ETCD_SCHEMA_FILE_H

#include "etcd/scan.h"
#include "lock/state.h"

/* The result has at least one item, even if the scan fails. */
struct etlm_extents scan_file_claim(struct scan *value, struct arena *arena);

/* What follows a wait's state. */
const char *file_wait_detail(struct arena *arena, const struct lock_wait *wait);
void scan_file_wait_detail(struct scan *value, struct lock_wait *wait);

#endif
