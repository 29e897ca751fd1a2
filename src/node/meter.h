/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Times commits and the kernel's requests by watching them pass. Both arrive between polls, when
 * the node has no clock, so the poll that follows supplies the time.
 */
#ifndef ETLM_NODE_METER_H
#define ETLM_NODE_METER_H

#include "etcd/committer.h"
#include "node/node.h"

/* Starts zeroed. */
struct commit_meter {
	uint64_t sent_ms; /* of the first attempt at the commit under way; 0 if there is none */
	uint64_t commits;
	unsigned attempts_failed;

	uint64_t failures;
	uint64_t ms_buckets[COMMIT_MS_BUCKETS], ms_sum;
};

/* Call it after each committer_poll(). */
void commit_meter_watch(struct commit_meter *meter, const struct committer *committer,
			uint64_t now_ms);

/* One volume's unanswered requests. Starts zeroed. */
struct request_meter {
	struct open_request *requests; /* oldest first */
	struct open_request *untimed;  /* the first that no poll has seen */
};

void request_meter_take_lock(struct request_meter *meter, const struct etlm_lock *lock);
void request_meter_take_answer(struct request_meter *meter, const struct etlm_answer *answer);
void request_meter_poll(struct request_meter *meter, uint64_t now_ms);
void request_meter_clear(struct request_meter *meter);

size_t request_meter_count(const struct request_meter *meter);
uint64_t request_meter_oldest_ms(const struct request_meter *meter, uint64_t now_ms);

#endif
