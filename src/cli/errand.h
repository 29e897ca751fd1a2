/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Work that may hang, done by a child process that reports as it goes. A thread would not do: one
 * that is stuck in a disk or a file system keeps its whole process from ending. Start errands
 * before this process has threads, and so before it has a client of etcd.
 */
#ifndef ETLM_CLI_ERRAND_H
#define ETLM_CLI_ERRAND_H

#include <jansson.h>

#include "base/child.h"

struct errand {
	struct child child;
	int reports, complaints;
};

/* @run has a copy of all that @arg leads to. */
void errand_start(struct errand *errand, void (*run)(const void *arg), const void *arg);
/* For @run. Takes over @report, an object. */
void errand_report(json_t *report);

/* Whether it has ended by @deadline_ms, on clock_now_ms()'s clock. */
bool errand_await(struct errand *errand, uint64_t deadline_ms);
/* Returns the array of its reports so far. If it has not ended, it goes on by itself. */
json_t *errand_abandon(struct errand *errand);
/* The same, but waits until @deadline_ms, and then kills it. */
json_t *errand_finish(struct errand *errand, uint64_t deadline_ms);
/* The same, with each report's fields laid over those of the one before, and all over @base. */
json_t *errand_finish_over(struct errand *errand, uint64_t deadline_ms, json_t *base);

#endif
