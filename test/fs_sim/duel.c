// SPDX-License-Identifier: Apache-2.0
/* Pairs of calls that would each be right alone, the second made while a commit of the first is on
 * its way. */
#include <stdio.h>

#include "base/must.h"
#include "fs_sim/scenario.h"
#include "fs_sim/sys.h"
#include "sim/trace.h"

#define HELD_MS 200
#define MKDIR(name)                                                                                \
	{                                                                                          \
		SYS_MAKE, .path = (name), .mode = S_IFDIR                                          \
	}
#define RENAME(from, to)                                                                           \
	{                                                                                          \
		SYS_RENAME, .path = (from), .other = (to)                                          \
	}

static const struct call stage[] = {
	MKDIR("x"),
	MKDIR("y"),
	MKDIR("x/in"),
	MKDIR("y/in"),
	{ SYS_MAKE, .path = "file", .mode = S_IFREG },
	{ SYS_LINK, .path = "file", .other = "link" },
};

static const struct {
	struct call calls[2];
	int successes;
} duels[] = {
	{ { MKDIR("new"), MKDIR("new") }, 1 },
	{ { MKDIR("x/new"), MKDIR("y/new") }, 2 },
	{ { RENAME("x/in", "one"), RENAME("x/in", "other") }, 1 },
	{ { RENAME("x", "y/in/x"), RENAME("y", "x/in/y") }, 1 },
	{ { { SYS_RMDIR, .path = "x/in" }, RENAME("file", "x/in/file") }, 1 },
	{ { { SYS_UNLINK, .path = "file" }, { SYS_UNLINK, .path = "link" } }, 2 },
	{ { { SYS_UNLINK, .path = "file" }, { SYS_LINK, .path = "link", .other = "third" } }, 2 },
};

const unsigned duel_count = ARRAY_SIZE(duels);

void duel_run(unsigned index, unsigned round)
{
	struct call calls[2];
	struct rig *rig;
	struct rig_node *slow;
	uint64_t commits;
	int successes;

	sim_seed(round);
	rig = rig_new(&(struct rig_plan){ .nodes = 3, .blocks = 4 * FS_SEGMENT_BLOCKS });
	slow = rig->nodes;
	for (size_t i = 0; i < ARRAY_SIZE(stage); i++) {
		calls[0] = stage[i];
		sys_must(&rig->nodes[2], calls);
	}
	for (size_t i = 0; i < 2 * ARRAY_SIZE(stage); i++)
		MUST(&rig->nodes[i % 2], SYS_STAT, .path = stage[i / 2].path);
	calls[0] = duels[index].calls[round % 2];
	calls[1] = duels[index].calls[1 - round % 2];
	commits = slow->session.committer.commits + round / 2;
	rig_start(slow, &calls[0]);
	while (!calls[0].done &&
	       !(slow->session.committer.in_flight && slow->session.committer.commits >= commits))
		rig_advance(rig, NEVER_MS);
	node_hold_up(slow, LANE_CALLS, HELD_MS);
	successes = !rig_call(slow + 1, &calls[1]);
	successes += !rig_await(slow, &calls[0]);
	REQUIRE(successes == duels[index].successes, "%d calls of duel %u succeed", successes,
		index);
	expect_sound_volume(rig);
	rig_free(rig);
}
