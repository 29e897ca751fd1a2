// SPDX-License-Identifier: Apache-2.0
#include "fs/store/convoy.h"

#include <errno.h>
#include <utlist.h>

/* With two, a pair of processes never waits for each other. */
#define MAX_UNDER_WAY 2
/* They may hang on a member that the transport has left since. */
#define PATIENCE_MS 100
/* The owner may add one. */
#define MAX_GETS (ETCD_MAX_OPS - 1)

/* On its fiber's stack. Once the store has failed it may be gone, so no list is touched then. */
struct rider {
	const struct etcd_txn *txn;
	struct etcd_reply *reply;
	enum { RIDER_WAITING, RIDER_SENT, RIDER_DONE } state;
	struct rider *prev, *next;
};

static struct rider *convoy_board(struct convoy *convoy, struct etcd_txn *txn)
{
	struct rider *riders = NULL, *rider;

	while ((rider = convoy->waiting) && txn->then.count + rider->txn->then.count <= MAX_GETS) {
		DL_DELETE(convoy->waiting, rider);
		DL_APPEND(riders, rider);
		rider->state = RIDER_SENT;
		etcd_repeat_gets(&txn->then, &rider->txn->then);
	}
	return riders;
}

static void riders_take_reply(struct rider *riders, const struct etcd_reply *reply)
{
	struct etcd_result own = { .succeeded = true, .results = reply->result.results };
	struct rider *rider;

	DL_FOREACH(riders, rider) {
		own.count = rider->txn->then.count;
		*rider->reply =
			(struct etcd_reply){ .revision = reply->revision,
					     .result = etcd_copy_result(rider->txn->arena, &own) };
		rider->state = RIDER_DONE;
		own.results += own.count;
	}
}

static void convoy_send(struct convoy *convoy)
{
	struct etcd_txn *txn = etcd_txn_new(arena_new());
	struct rider *riders = convoy_board(convoy, txn);
	struct etcd_reply reply;

	convoy->under_way++;
	if (!convoy->read(convoy->arg, txn, &reply))
		riders_take_reply(riders, &reply);
	convoy->under_way--;
	fiber_wake(&convoy->changed);
	arena_free(txn->arena);
}

int convoy_read(struct convoy *convoy, const struct etcd_txn *txn, struct etcd_reply *reply)
{
	const struct fibers *fibers = convoy->store->fibers;
	const uint64_t until_ms = fibers_now_ms(fibers) + PATIENCE_MS;
	struct rider rider = { .txn = txn, .reply = reply };

	*reply = (struct etcd_reply){ 0 };
	if (convoy->store->failed)
		return -EIO;
	DL_APPEND(convoy->waiting, &rider);
	while (rider.state != RIDER_DONE && !convoy->store->failed) {
		if (rider.state == RIDER_SENT)
			fiber_wait(&convoy->changed, FIBER_FOREVER);
		else if (convoy->under_way >= MAX_UNDER_WAY && fibers_now_ms(fibers) < until_ms)
			fiber_wait(&convoy->changed, until_ms);
		else
			convoy_send(convoy);
	}
	return convoy->store->failed ? -EIO : 0;
}
