/* SPDX-License-Identifier: Apache-2.0 */
/* Answers a question of "etlm why" for one mount, which alone knows its callers' locks. */
#ifndef ETLM_FS_INSPECT_SEARCH_H
#define ETLM_FS_INSPECT_SEARCH_H

#include "fs/format/records.h"
#include "inspect/evidence.h"

/* On a mount's control socket. The reply has the array "uses", and "more" if that is cut short. */
#define FS_LOCKS_REQUEST "locks\n"

/* It blocks, and so must not run on the mount's loop. */
void fs_search(const char *socket, const struct question *question, struct evidence *evidence);

/* The name that people know for the lock on the file @number of a mount's table, and back. */
struct etlm_name fs_shown_name(uint64_t number);
struct etlm_name fs_table_name(struct etlm_name shown);

static inline unsigned fs_shown_mode(enum fs_mode mode)
{
	return mode == FS_EXCLUSIVE ? ETLM_EX : ETLM_PR;
}

#endif
