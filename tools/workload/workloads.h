// SPDX-License-Identifier: Apache-2.0
/* Every workload works in the current folder. */
#pragma once

#include "run.h"

/* On a tree of small files, one operation for each file. */
void workload_create(struct run *run);
void workload_stat(struct run *run);
void workload_unlink(struct run *run);

/* Makes the pool of shared files, on one node, for the six that follow. */
void workload_fill(struct run *run);
void workload_churn(struct run *run);
void workload_renames(struct run *run);
void workload_mmap(struct run *run);
void workload_direct(struct run *run);
void workload_orphans(struct run *run);
void workload_synced(struct run *run);
/* Notes the pool's files and the stamps of their records. */
void workload_dump(struct run *run);

/* Asks for an flock on each of many files at once, and holds them all until the second pause. */
void workload_flocks(struct run *run);
