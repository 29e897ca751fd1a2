// SPDX-License-Identifier: Apache-2.0
#include "node/meter.h"

#include <stdlib.h>
#include <uthash.h>

#include "base/must.h"

const uint64_t commit_ms_bounds[COMMIT_MS_BUCKETS - 1] = {
	1, 2, 5, 10, 25, 50, 100, 250, 1000, 5000
};

/* A name has one request at a time. */
struct open_request {
	struct etlm_name name;
	uint64_t serial, since_ms;
	UT_hash_handle hh;
};

static void commit_meter_record(struct commit_meter *meter, uint64_t took_ms)
{
	size_t bucket = 0;

	while (bucket < ARRAY_SIZE(commit_ms_bounds) && took_ms > commit_ms_bounds[bucket])
		bucket++;
	meter->ms_buckets[bucket]++;
	meter->ms_sum += took_ms;
}

void commit_meter_watch(struct commit_meter *meter, const struct committer *committer,
			uint64_t now_ms)
{
	meter->failures += committer->attempts_failed > meter->attempts_failed;
	meter->attempts_failed = committer->attempts_failed;
	if (committer->commits != meter->commits) {
		commit_meter_record(meter, now_ms - meter->sent_ms);
		meter->commits = committer->commits;
		meter->sent_ms = 0;
	}
	if (committer->in_flight && !meter->sent_ms)
		meter->sent_ms = now_ms;
}

static struct open_request *request_meter_find(const struct request_meter *meter,
					       struct etlm_name name)
{
	struct open_request *request;

	HASH_FIND(hh, meter->requests, &name, sizeof(name), request);
	return request;
}

static void request_meter_drop(struct request_meter *meter, struct open_request *request)
{
	if (meter->untimed == request)
		meter->untimed = request->hh.next;
	HASH_DEL(meter->requests, request);
	free(request);
}

void request_meter_take_lock(struct request_meter *meter, const struct etlm_lock *lock)
{
	struct open_request *request = request_meter_find(meter, lock->name);

	if (request)
		request_meter_drop(meter, request);
	if (!lock->request)
		return;
	request = must_calloc(1, sizeof(*request));
	request->name = lock->name;
	request->serial = lock->request;
	HASH_ADD(hh, meter->requests, name, sizeof(request->name), request);
	if (!meter->untimed)
		meter->untimed = request;
}

void request_meter_take_answer(struct request_meter *meter, const struct etlm_answer *answer)
{
	struct open_request *request = request_meter_find(meter, answer->name);

	if (request && request->serial == answer->request)
		request_meter_drop(meter, request);
}

void request_meter_poll(struct request_meter *meter, uint64_t now_ms)
{
	for (; meter->untimed; meter->untimed = meter->untimed->hh.next)
		meter->untimed->since_ms = now_ms;
}

void request_meter_clear(struct request_meter *meter)
{
	struct open_request *request = meter->requests;

	HASH_CLEAR(hh, meter->requests);
	meter->untimed = NULL;
	while (request) {
		struct open_request *next = request->hh.next;

		free(request);
		request = next;
	}
}

size_t request_meter_count(const struct request_meter *meter)
{
	return HASH_COUNT(meter->requests);
}

uint64_t request_meter_oldest_ms(const struct request_meter *meter, uint64_t now_ms)
{
	return meter->requests == meter->untimed ? 0 : now_ms - meter->requests->since_ms;
}
