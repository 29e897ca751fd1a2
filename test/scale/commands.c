// SPDX-License-Identifier: Apache-2.0
/*
 * usage: scale_kernel SOCKET CLUSTER VOLUME
 *
 * A kernel for scale_etlmd that locks as GFS2 would. It reads one command at a time, each a word
 * and up to four numbers, and prints a line when that is done. No lock is ever unlocked.
 */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "scale/rival.h"

/* About 256 MiB, and like real ones not aligned to the ranges of claims. */
#define RGRP_BLOCKS 65524
/* Requests that are under way at once, as from many processes. */
#define WINDOW 512

static char **arguments;
static struct sim_space *space;
static struct rival rival;

static void turn(void)
{
	stand_in_turn(rival_poll(&rival), -1);
}

static void await(const struct glock *glock)
{
	for (stand_in_flush(); glock->busy;)
		turn();
}

static struct glock *glocks_new(enum etlm_type type, size_t count)
{
	struct glock *glocks = must_calloc(count, sizeof(*glocks));

	for (size_t i = 0; type == ETLM_RGRP && i < count; i++)
		glocks[i].lksb.sb_lvbptr = must_calloc(1, ETLM_LVB_BYTES);
	return glocks;
}

static void take(enum etlm_type type, uint64_t number, unsigned mode)
{
	struct glock *glock = glocks_new(type, 1);

	stand_in_lock(glock, (struct etlm_name){ type, number }, mode);
	await(glock);
}

static void mount_volume(const uint64_t *unused)
{
	(void)unused;
	space = stand_in_mount(arguments[2], arguments[3]);
	while (!sim_space_usable(space)) {
		ASSERT(!space->refusal);
		turn();
	}
	take(ETLM_NONDISK, ETLM_LIVE_LOCK, ETLM_PR);
	take(ETLM_JOURNAL, space->table.mount.slot - 1, ETLM_EX);
}

/* FIRST COUNT STRIDE: new files, one after another, so many blocks apart. */
static void create_files(const uint64_t *numbers)
{
	static uint64_t rgrp = UINT64_MAX;

	for (uint64_t i = 0, block = numbers[0]; i < numbers[1]; i++, block += numbers[2]) {
		if (rgrp != block - block % RGRP_BLOCKS) {
			rgrp = block - block % RGRP_BLOCKS;
			take(ETLM_RGRP, rgrp, ETLM_EX);
		}
		take(ETLM_IOPEN, block, ETLM_PR);
		take(ETLM_INODE, block, ETLM_EX);
	}
}

static void convert_all(struct glock *glocks, const uint64_t *numbers, unsigned mode)
{
	for (uint64_t i = 0; i < numbers[2] + WINDOW; i++) {
		if (i < numbers[2])
			stand_in_lock(&glocks[i],
				      (struct etlm_name){ numbers[0], numbers[1] + i * numbers[3] },
				      mode);
		if (i >= WINDOW)
			await(&glocks[i - WINDOW]);
	}
}

/* TYPE FIRST COUNT STRIDE: in EX. A resource group has been released before, with a value block. */
static void hold_names(const uint64_t *numbers)
{
	struct glock *glocks = glocks_new(numbers[0], numbers[2]);

	convert_all(glocks, numbers, ETLM_EX);
	if (numbers[0] == ETLM_RGRP) {
		convert_all(glocks, numbers, ETLM_PR);
		convert_all(glocks, numbers, ETLM_EX);
	}
}

static void count_locks(const uint64_t *unused)
{
	(void)unused;
	printf("%u", HASH_COUNT(space->table.locks_by_name.nodes));
}

static void await_failure(const uint64_t *unused)
{
	static const __u64 none[ETLM_SLOTS / 64];

	(void)unused;
	while (!memcmp(space->failed, none, sizeof(none)))
		turn();
	memset(space->failed, 0, sizeof(space->failed));
}

/* TYPE NUMBER HOLD_MS: goes on until "yield". The name is new to this node. */
static void contend(const uint64_t *numbers)
{
	static char lvb[ETLM_LVB_BYTES];

	free(rival.turns);
	rival = (struct rival){ .name = { numbers[0], numbers[1] },
				.hold_ms = numbers[2],
				.wants_more = true,
				.glock.lksb.sb_lvbptr = lvb };
}

/* COUNT: since "contend". */
static void await_turns(const uint64_t *numbers)
{
	for (int timeout_ms = 0; rival.turn_count < numbers[0]; timeout_ms = rival_poll(&rival))
		stand_in_turn(timeout_ms, -1);
}

/* Prints when each turn began and ended. */
static void yield(const uint64_t *unused)
{
	(void)unused;
	rival.wants_more = false;
	for (int timeout_ms = 0; rival.has_asked || rival.glock.busy;
	     timeout_ms = rival_poll(&rival))
		stand_in_turn(timeout_ms, -1);
	for (size_t i = 0; i < rival.turn_count; i++)
		printf("%" PRIu64 " %" PRIu64 " ", rival.turns[i].granted_ns,
		       rival.turns[i].released_ns);
}

static void obey(char *line)
{
	static const struct {
		const char *word;
		void (*run)(const uint64_t *numbers);
	} commands[] = {
		{ "mount", mount_volume },
		{ "create", create_files },
		{ "hold", hold_names },
		{ "count", count_locks },
		{ "await-failure", await_failure },
		{ "contend", contend },
		{ "yield", yield },
		{ "await-turns", await_turns },
	};
	const char *word = strsep(&line, " \n");
	uint64_t numbers[4];
	size_t found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = strtoull(line, &line, 10);
	while (strcmp(commands[found].word, word) != 0)
		ASSERT(++found < ARRAY_SIZE(commands));
	commands[found].run(numbers);
}

int main(int argc, char **argv)
{
	char line[BUFSIZ] = "";

	ASSERT(argc == 4);
	arguments = argv;
	stand_in_listen(argv[1]);
	for (;; obey(line)) {
		puts("");
		fflush(stdout);
		while (!stand_in_turn(rival_poll(&rival), STDIN_FILENO))
			;
		if (!fgets(line, sizeof(line), stdin))
			_exit(EXIT_SUCCESS);
	}
}
