// SPDX-License-Identifier: Apache-2.0
#include "lock/host.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/must.h"

struct hosted_shard {
	uint32_t space;
	struct shard *shard;
	struct hosted_shard *next;
};

static void shard_host_drop(struct shard_host *host, struct hosted_shard *hosted)
{
	LL_DELETE(host->shards, hosted);
	shard_free(hosted->shard);
	free(hosted);
}

void shard_host_fini(struct shard_host *host)
{
	while (host->shards)
		shard_host_drop(host, host->shards);
}

void shard_host_receive(struct shard_host *host, struct shard_input *input, uint64_t now_ms)
{
	struct hosted_shard *hosted;

	LL_SEARCH_SCALAR(host->shards, hosted, space, input->space);
	if (!hosted) {
		hosted = must_calloc(1, sizeof(*hosted));
		hosted->space = input->space;
		hosted->shard = shard_new(input->space, &host->self);
		LL_APPEND(host->shards, hosted);
	}
	if (input->kind == SHARD_END)
		shard_host_drop(host, hosted);
	else
		shard_receive(hosted->shard, input, now_ms);
}

uint64_t shard_host_flush(struct shard_host *host, uint64_t now_ms, shard_output_fn *emit,
			  void *arg)
{
	uint64_t wake_ms = NEVER_MS;
	struct hosted_shard *hosted;

	LL_FOREACH(host->shards, hosted) {
		struct shard_output output = shard_flush(hosted->shard, now_ms);

		wake_ms = MIN(wake_ms, output.wake_ms);
		if (output.records.size || output.batch || output.drained)
			emit(arg, &output);
	}
	return wake_ms;
}
