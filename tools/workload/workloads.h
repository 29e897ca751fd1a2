// SPDX-License-Identifier: Apache-2.0
/* Every workload works in the current folder. */
#pragma once

#include "run.h"

/* On a tree of files, one operation for each file. */
void workload_create(struct run *run);
void workload_stat(struct run *run);
void workload_read(struct run *run);
void workload_unlink(struct run *run);
/* Creates files in a folder where the peers create theirs. */
void workload_crowd(struct run *run);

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

/* Locks and unlocks this node's own range of a file that the peers use too. */
void workload_fcntl(struct run *run);
/* Each operation takes a lock over from a peer, until the first node stops. */
void workload_fcntl_ring(struct run *run);
void workload_flock_ring(struct run *run);
/* Every node needs the same number of operations. */
void workload_turns(struct run *run);

void workload_spool(struct run *run);
/* Leaves the whole volume's free space in scattered pieces. */
void workload_age(struct run *run);
