// SPDX-License-Identifier: Apache-2.0
#include "run.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static void pause_after(const char *line)
{
	char byte;

	puts(line);
	must(fflush(stdout), "write", "standard output");
	while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
		;
}

static bool has_more_to_do(const struct run *run)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	if (run->limit_ns > 0 && run->elapsed_ns >= run->limit_ns)
		return false;
	if (run->wanted > 0)
		return run->begun < run->wanted;
	if (run->limit_ns > 0)
		return true;
	return run->begun == 0 || poll(&input, 1, 0) == 0;
}

void run_init(struct run *run)
{
	run->random[1] = run->node;
	run->random[2] = run->seed;
	run->notes = open_memstream(&run->notes_text, &run->notes_length);
	if (!run->notes)
		err(EXIT_FAILURE, "open_memstream");
}

void run_report(struct run *run)
{
	must(fclose(run->notes), "close", "notes");
	printf("%stimed %u %" PRIu64 " %" PRIu64 "\n", run->notes_text, run->begun, run->elapsed_ns,
	       run->longest_ns);
	free(run->notes_text);
}

void run_start(struct run *run)
{
	pause_after("ready");
	run->start_ns = now_ns();
	run->operation_start_ns = run->start_ns;
}

bool run_advance(struct run *run)
{
	uint64_t now = now_ns();

	if (now - run->operation_start_ns > run->longest_ns)
		run->longest_ns = now - run->operation_start_ns;
	run->operation_start_ns = now;
	run->elapsed_ns = now - run->start_ns;
	if (!has_more_to_do(run))
		return false;
	run->begun++;
	return true;
}

void run_finish(void)
{
	pause_after("done");
}

bool run_next(struct run *run)
{
	if (run_advance(run))
		return true;
	run_finish();
	return false;
}

unsigned run_random(struct run *run, unsigned limit)
{
	return (unsigned)(erand48(run->random) * limit);
}

long must(long result, const char *what, const char *path)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s %s", what, path);
	return result;
}

long must_unless(int race, long result, const char *what, const char *path)
{
	return result < 0 && errno == race ? result : must(result, what, path);
}
