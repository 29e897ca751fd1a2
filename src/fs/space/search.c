// SPDX-License-Identifier: Apache-2.0
/* What a node does before it gives ENOSPC: it tries the pool, then its peers, then a recount. */
#include <errno.h>
#include <sys/param.h>

#include "fs/space/internal.h"

#define SEARCH_MS 10000
#define ANSWER_MS 3000
#define FIRST_PAUSE_MS 4
#define LAST_PAUSE_MS 128
/* A sweep takes at most this long at a time, and this part of the node's time. */
#define SWEEP_MS 2000
#define SWEEP_SHARE 20

struct roll {
	const struct census *census;
	const struct node_name *self;
	int64_t asked;
	size_t answers;
};

/* One that has joined since takes the want for an old one. */
static bool roll_awaits(const struct roll *roll, const struct member *member)
{
	return member && member->revision < roll->asked &&
	       !node_is(&member->identity.node, roll->self) &&
	       census_has(roll->census, &member->identity);
}

static size_t roll_size(const struct roll *roll)
{
	size_t count = 0;

	for (size_t i = 0; i < roll->census->member_count; i++)
		count += roll_awaits(roll, &roll->census->members[i]);
	return count;
}

static void roll_take_usage(void *arg, const struct node_name *node, const struct fs_usage *usage)
{
	struct roll *roll = arg;

	roll->answers += usage->answered >= roll->asked &&
			 roll_awaits(roll, census_member(roll->census, node));
}

static void search_pause(struct space *space, uint64_t *pause_ms)
{
	store_sleep(space->store, store_jitter(space->store, *pause_ms));
	*pause_ms = MIN(*pause_ms * 2, LAST_PAUSE_MS);
}

/* Peers answer once they have told what they have freed, and given up what they can at once. */
static int search_ask(struct space *space, enum fs_want want)
{
	struct store *store = space->store;
	struct roll roll = { &store->session->census, &store->session->options->self.node,
			     INT64_MAX, 0 };
	uint64_t until_ms = space_now_ms(space) + ANSWER_MS, pause_ms = FIRST_PAUSE_MS;
	struct change *change;
	const char *key;
	int error;

	if (!roll_size(&roll))
		return 0;
	change = change_new();
	key = fs_node_key(change->arena, store->prefix, FS_WANTS, roll.self);
	change_about(change, SUBJECT_USAGE);
	etcd_put(&change->txn->then, key, fs_want_value(want));
	etcd_get(&change->txn->then, etcd_key(key));
	error = store_commit(store, change);
	if (!error)
		roll.asked = change->reads[1].count ? change->reads[1].kvs->revision : 0;
	change_free(change);

	while (!error && roll.answers < roll_size(&roll) && space_now_ms(space) < until_ms) {
		search_pause(space, &pause_ms);
		roll.answers = 0;
		error = upkeep_read_usages(space, roll_take_usage, &roll);
	}
	return error;
}

static bool search_is_over(const struct space *space, uint64_t need)
{
	return space_available(space) >= (int64_t)need;
}

/* A node that dies takes with it the news of what it has just freed. */
static int search_sweep(struct space *space, uint64_t need)
{
	const uint64_t began_ms = space_now_ms(space);
	int error = 0;

	if (began_ms < space->sweep_ms)
		return 0;
	for (uint64_t i = 0; !error && i < space->row_count && !search_is_over(space, need) &&
			     space_now_ms(space) < began_ms + SWEEP_MS;
	     i++) {
		uint64_t number = space->sweep_next++ % space->row_count;

		if (space->rows[number].revision)
			error = pool_recount(space, number);
	}
	space->sweep_ms = began_ms + (space_now_ms(space) - began_ms) * SWEEP_SHARE;
	return error ? error : pool_gather(space, need, 1);
}

/* Whether there would be room if peers gave theirs up, and writes under way were published. */
static bool search_has_hope(const struct space *space, uint64_t need, bool overwrite)
{
	int64_t blocks = overwrite ? 0 : -(int64_t)space->promised;

	for (uint64_t i = 0; i < space->row_count; i++) {
		const struct row *row = &space->rows[i];

		if (row->tenure != TENURE_ASIDE)
			blocks += pool_free_in(space, i);
		if (overwrite && row->holding)
			blocks += row->holding->map.taken;
	}
	for (size_t i = 0; i < space->drain_count; i++)
		blocks += space->drains[i].count;
	return blocks >= (int64_t)need;
}

/* Returns whether there is hope, or -EIO. */
static int search_pool(struct space *space, uint64_t need, bool overwrite, bool asked)
{
	int error;

	if (space_now_ms(space) < space->yield_until_ms)
		store_sleep(space->store, space->yield_until_ms - space_now_ms(space));
	turn_take(space, &space->pool);
	space->active_ms = space_now_ms(space);
	error = pool_list(space, asked ? 0 : LIST_AGE_MS);
	if (!error)
		error = pool_gather(space, need, 1);
	if (!error && !search_is_over(space, need)) {
		error = pool_tell(space, false);
		if (!error)
			error = pool_gather(space, need, 1);
	}
	if (!error && asked && !search_has_hope(space, need, overwrite))
		error = search_sweep(space, need);
	turn_end(&space->pool);
	return error ? error : search_has_hope(space, need, overwrite);
}

static bool search_sees_room_at_peers(const struct space *space)
{
	for (uint64_t i = 0; i < space->row_count; i++)
		if (space->rows[i].tenure == TENURE_PEER && pool_free_in(space, i))
			return true;
	return false;
}

static int search_run(struct space *space, uint64_t need, bool overwrite)
{
	uint64_t until_ms = 0, pause_ms = FIRST_PAUSE_MS;

	for (unsigned round = 0;; round++) {
		int hope = search_pool(space, need, overwrite, round > 0), error = 0;

		if (hope < 0 || search_is_over(space, need))
			return MIN(hope, 0);
		if (round == 1)
			until_ms = space_now_ms(space) + SEARCH_MS;
		if (round && (!hope || space_now_ms(space) >= until_ms))
			return -ENOSPC;
		if (round)
			search_pause(space, &pause_ms);
		if (!round || (!search_is_over(space, need) && search_sees_room_at_peers(space)))
			error = search_ask(space, round ? FS_WANT_ALL : FS_WANT_SPARE);
		if (error || search_is_over(space, need))
			return error;
	}
}

int search_for_room(struct space *space, uint64_t need, bool overwrite)
{
	const uint64_t searches_before = space->searches;
	int error;

	turn_take(space, &space->search);
	if (search_is_over(space, need)) {
		error = 0;
	} else if (!overwrite && space->refused_search > searches_before &&
		   space->refused_need <= need) {
		error = -ENOSPC;
	} else {
		space->searches++;
		error = search_run(space, need, overwrite);
		if (error == -ENOSPC) {
			space->refused_search = space->searches;
			space->refused_need = need;
		}
	}
	turn_end(&space->search);
	return error;
}
