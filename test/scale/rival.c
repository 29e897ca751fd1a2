// SPDX-License-Identifier: Apache-2.0
#include "scale/rival.h"

#include <time.h>

#define NS_PER_MS 1000000ULL

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

static int rival_hold(struct rival *rival)
{
	struct turn *turn = &rival->turns[rival->turn_count - 1];
	uint64_t held_ms = (now_ns() - turn->granted_ns) / NS_PER_MS;

	if (rival->wants_more && held_ms < rival->hold_ms)
		return (int)(rival->hold_ms - held_ms);
	if (rival->wants_more && !rival->glock.blocks_a_peer)
		return -1;
	turn->released_ns = now_ns();
	rival->holds = rival->has_asked = false;
	stand_in_lock(&rival->glock, rival->name, ETLM_NL);
	return 0;
}

int rival_poll(struct rival *rival)
{
	if (rival->glock.busy)
		return -1;
	if (rival->has_asked && !rival->holds) {
		(APPEND(rival->turns, rival->turn_count))->granted_ns = now_ns();
		rival->holds = true;
	}
	if (rival->holds)
		return rival_hold(rival);
	if (!rival->wants_more)
		return -1;
	rival->has_asked = true;
	stand_in_lock(&rival->glock, rival->name, ETLM_EX);
	return 0;
}
