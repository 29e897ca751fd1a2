// SPDX-License-Identifier: Apache-2.0
/*
 * One run of a workload on one node: its pace, its clock and its report.
 *
 * A run prints "ready" and waits for a line of input before the timed part, and prints "done" and
 * waits again after it, so that a driver can keep several nodes in step. Any unexpected error
 * ends the program with a message.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct run {
	unsigned node; /* From 1. */
	unsigned nodes;
	/* The first limit reached ends the run. With both at 0, a line of input does. */
	unsigned wanted; /* Operations. */
	uint64_t limit_ns;
	unsigned seed;
	unsigned file_bytes;

	unsigned begun;
	unsigned records_made;
	unsigned short random[3];
	uint64_t start_ns;
	uint64_t operation_start_ns;
	uint64_t elapsed_ns;
	uint64_t longest_ns;

	/* Lines for the driver. They stay in memory until the end, so printing never stalls. */
	FILE *notes;
	char *notes_text;
	size_t notes_length;
};

void run_init(struct run *run);
void run_report(struct run *run);

void run_start(struct run *run);
/* Ends the previous operation. Returns false, after the second pause, if it was the last. */
bool run_next(struct run *run);
/* The two halves of run_next(), for a workload that must let go of something before it pauses. */
bool run_advance(struct run *run);
void run_finish(void);

unsigned run_random(struct run *run, unsigned limit);

/* Both return @result unless it is negative; the second lets @race pass as well. */
long must(long result, const char *what, const char *path);
long must_unless(int race, long result, const char *what, const char *path);
