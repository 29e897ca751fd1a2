/* SPDX-License-Identifier: Apache-2.0 */
/* Packs the changes that wait into commits, one at a time, and finds out how each has fared. */
#ifndef ETLM_FS_STORE_BATCH_H
#define ETLM_FS_STORE_BATCH_H

/* A fiber, given the store. It returns when that fails. */
void batches_run(void *arg);

#endif
