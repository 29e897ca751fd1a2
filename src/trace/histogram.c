// SPDX-License-Identifier: Apache-2.0
#include "trace/histogram.h"

#include <sys/param.h>

static unsigned bin_of(uint64_t time_us)
{
	unsigned halvings = 0;

	for (; time_us >= 2 * HISTOGRAM_STEPS; time_us /= 2)
		halvings++;
	return halvings * HISTOGRAM_STEPS + time_us;
}

static uint64_t bin_last_us(unsigned bin)
{
	unsigned halvings = bin < HISTOGRAM_STEPS ? 0 : bin / HISTOGRAM_STEPS - 1;

	return ((uint64_t)(bin - halvings * HISTOGRAM_STEPS + 1) << halvings) - 1;
}

void histogram_add(struct histogram *histogram, uint64_t time_ns)
{
	histogram->count++;
	histogram->sum_ns += time_ns;
	histogram->max_ns = MAX(histogram->max_ns, time_ns);
	histogram->bins[bin_of(time_ns / NS_PER_US)]++;
}

uint64_t histogram_percentile_us(const struct histogram *histogram, unsigned percent)
{
	uint64_t seen = histogram->bins[0];
	unsigned bin = 0;

	while (seen * 100 < histogram->count * percent)
		seen += histogram->bins[++bin];
	return MIN(bin_last_us(bin), histogram->max_ns / NS_PER_US);
}

/* By powers of two, from the first bucket in use to the last. */
static json_t *histogram_describe_buckets(const struct histogram *histogram)
{
	json_t *buckets = json_array();
	uint64_t seen = 0;
	unsigned bin = 0;

	for (uint64_t below_us = 1; seen < histogram->count; below_us *= 2) {
		uint64_t count = 0;

		for (; bin_last_us(bin) < below_us; bin++)
			count += histogram->bins[bin];
		seen += count;
		if (seen)
			json_array_append_new(buckets,
					      json_pack("{sI sI}", "below_us", (json_int_t)below_us,
							"count", (json_int_t)count));
	}
	return buckets;
}

json_t *histogram_describe(const struct histogram *histogram)
{
	uint64_t sum_us = histogram->sum_ns / NS_PER_US;

	return json_pack("{sI sI sI sI sI sI so}", "count", (json_int_t)histogram->count, "sum_us",
			 (json_int_t)sum_us, "mean_us",
			 (json_int_t)(sum_us / MAX(histogram->count, 1)), "p50_us",
			 (json_int_t)histogram_percentile_us(histogram, 50), "p99_us",
			 (json_int_t)histogram_percentile_us(histogram, 99), "max_us",
			 (json_int_t)(histogram->max_ns / NS_PER_US), "buckets",
			 histogram_describe_buckets(histogram));
}
