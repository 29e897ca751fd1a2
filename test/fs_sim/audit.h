/* SPDX-License-Identifier: Apache-2.0 */
/* What must hold of a volume's keys and blocks after every commit. */
#ifndef ETLM_TEST_FS_SIM_AUDIT_H
#define ETLM_TEST_FS_SIM_AUDIT_H

#include "fs_sim/disk.h"
#include "model/memory_etcd.h"

/* It keeps the owners of the disk's blocks. */
struct audit *audit_new(struct memory_etcd *etcd, const char *prefix, struct disk *disk);
/* Both take NULL. Check after each commit, and before any compaction. */
void audit_free(struct audit *audit);
void audit_check(struct audit *audit);

#endif
