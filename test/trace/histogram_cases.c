// SPDX-License-Identifier: Apache-2.0
/* Percentiles and buckets. */
#include <stdlib.h>

#include "trace/cases.h"
#include "trace/histogram.h"

static void assert_described(const struct histogram *histogram, const char *field,
			     const char *expected)
{
	json_t *times = histogram_describe(histogram);
	char *text = json_dumps(json_object_get(times, field), JSON_COMPACT | JSON_ENCODE_ANY);

	ck_assert_str_eq(text, expected);
	free(text);
	json_decref(times);
}

START_TEST(empty_histogram_is_all_zeros)
{
	const struct histogram empty = { 0 };

	assert_described(&empty, "mean_us", "0");
	assert_described(&empty, "p99_us", "0");
	assert_described(&empty, "buckets", "[]");
}
END_TEST

START_TEST(percentile_is_too_high_by_a_sixteenth_at_most)
{
	for (uint64_t time_us = 0; time_us < UINT64_MAX / NS_PER_US / 2;
	     time_us += 1 + time_us / 7) {
		struct histogram histogram = { 0 };
		uint64_t median_us;

		histogram_add(&histogram, time_us * NS_PER_US);
		histogram_add(&histogram, UINT64_MAX);
		median_us = histogram_percentile_us(&histogram, 50);
		ck_assert_uint_ge(median_us, time_us);
		ck_assert_uint_le(median_us, time_us + time_us / 16);
	}
}
END_TEST

START_TEST(one_outlier_in_a_hundred_shows_only_in_the_maximum)
{
	struct histogram histogram = { 0 };

	for (unsigned i = 0; i < 99; i++)
		histogram_add(&histogram, 10 * NS_PER_US);
	histogram_add(&histogram, 5010 * NS_PER_US);
	assert_described(&histogram, "mean_us", "60");
	assert_described(&histogram, "p99_us", "10");
	assert_described(&histogram, "max_us", "5010");
	histogram_add(&histogram, 5010 * NS_PER_US);
	assert_described(&histogram, "p99_us", "5010");
}
END_TEST

START_TEST(buckets_double_and_keep_their_gaps)
{
	struct histogram histogram = { 0 };

	histogram_add(&histogram, 64 * NS_PER_US);
	histogram_add(&histogram, 128 * NS_PER_US - 1);
	histogram_add(&histogram, 256 * NS_PER_US);
	assert_described(&histogram, "buckets",
			 "[{\"below_us\":128,\"count\":2},{\"below_us\":256,\"count\":0},"
			 "{\"below_us\":512,\"count\":1}]");
}
END_TEST

TCase *histogram_cases(void)
{
	TCase *tcase = tcase_create("histogram");

	tcase_add_test(tcase, empty_histogram_is_all_zeros);
	tcase_add_test(tcase, percentile_is_too_high_by_a_sixteenth_at_most);
	tcase_add_test(tcase, one_outlier_in_a_hundred_shows_only_in_the_maximum);
	tcase_add_test(tcase, buckets_double_and_keep_their_gaps);
	return tcase;
}
