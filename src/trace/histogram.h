/* SPDX-License-Identifier: Apache-2.0 */
/* A distribution of times, in a fixed space. */
#ifndef ETLM_TRACE_HISTOGRAM_H
#define ETLM_TRACE_HISTOGRAM_H

#include <jansson.h>
#include <stdint.h>

#define NS_PER_US 1000

/* Each power of two of microseconds has this many bins, which bounds a percentile's error. */
#define HISTOGRAM_STEPS 16
#define HISTOGRAM_BINS (64 * HISTOGRAM_STEPS)

/* Zeroed, it is empty. */
struct histogram {
	uint64_t count, sum_ns, max_ns;
	uint64_t bins[HISTOGRAM_BINS];
};

void histogram_add(struct histogram *histogram, uint64_t time_ns);
/* Too high by a sixteenth at most. 0 if the histogram is empty. */
uint64_t histogram_percentile_us(const struct histogram *histogram, unsigned percent);
/* A "times" object of docs/tracing.md. */
json_t *histogram_describe(const struct histogram *histogram);

#endif
