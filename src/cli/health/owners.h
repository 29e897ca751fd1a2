/* SPDX-License-Identifier: Apache-2.0 */
/* Where etcd has the nodes that hold or claim a lock, on GFS2 and on etlmfs. */
#ifndef ETLM_CLI_OWNERS_H
#define ETLM_CLI_OWNERS_H

#include "etcd/txn.h"
#include "lock/state.h"

struct owner_spans {
	struct etcd_span holds, claims;
};

/* @files is the prefix of an etlmfs volume, or NULL. @name is the one that people know. */
struct owner_spans owners_locate(struct arena *arena, const char *space, const char *files,
				 struct etlm_name name);

#endif
