/* SPDX-License-Identifier: Apache-2.0 */
/* One worker's shards: one for each lockspace, from its first input until SHARD_END. */
#ifndef ETLM_LOCK_HOST_H
#define ETLM_LOCK_HOST_H

#include "lock/shard.h"

/* Starts zeroed but for .self. */
struct shard_host {
	struct node_name self;
	struct hosted_shard *shards;
};

/* Takes over the output's memory. */
typedef void shard_output_fn(void *arg, struct shard_output *output);

void shard_host_fini(struct shard_host *host);
void shard_host_receive(struct shard_host *host, struct shard_input *input, uint64_t now_ms);
/* Returns when to flush again if no input comes. */
uint64_t shard_host_flush(struct shard_host *host, uint64_t now_ms, shard_output_fn *emit,
			  void *arg);

#endif
