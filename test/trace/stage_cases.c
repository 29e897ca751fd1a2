// SPDX-License-Identifier: Apache-2.0
/* Timelines of one request, made at time 100, and the stages that they come to. */
#include "stage_clock.h"
#include "trace/cases.h"

#define MADE_NS 100
#define AT(time_ns, what, ...)                                                                     \
	{                                                                                          \
		time_ns, MILESTONE_##what,                                                         \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

static const struct timeline {
	const char *name;
	struct passage {
		__u64 at_ns;
		enum milestone milestone;
		struct trip trip;
	} passages[8];
	__u64 stage_ns[STAGES];
	unsigned commits;
} timelines[] = {
	{ "a claim that is there already",
	  { AT(101, RECEIVED, 0), AT(103, ANSWERED, 0), AT(107, ARRIVED, 0) },
	  { 1, 2, 0, 0, 4 },
	  0 },
	{ "a free lock",
	  { AT(101, RECEIVED, 0), AT(103, PLANNED, 0), AT(130, RESUMED, 105, 125),
	    AT(131, ANSWERED, 0), AT(135, ARRIVED, 0) },
	  { 1, 10, 20, 0, 4 },
	  1 },
	{ "a hand-off",
	  { AT(101, RECEIVED, 0), AT(103, PLANNED, 0), AT(130, RESUMED, 105, 125),
	    AT(131, BLOCKED, 0), AT(200, BLOCKED, 0), AT(431, ANSWERED, 0), AT(435, ARRIVED, 0) },
	  { 1, 10, 20, 300, 4 },
	  1 },
	{ "a waiter that takes the lock itself",
	  { AT(101, RECEIVED, 0), AT(101, PLANNED, 0), AT(121, RESUMED, 101, 121),
	    AT(121, BLOCKED, 0), AT(421, PLANNED, 0), AT(460, RESUMED, 425, 455),
	    AT(461, ANSWERED, 0), AT(465, ARRIVED, 0) },
	  { 1, 10, 50, 300, 4 },
	  2 },
	{ "an answer while the batch is away",
	  { AT(101, RECEIVED, 0), AT(103, PLANNED, 0), AT(130, ANSWERED, 105, 0) },
	  { 1, 4, 25, 0, 0 },
	  1 },
	{ "a batch that has not left, at the address of one that has",
	  { AT(101, RECEIVED, 0), AT(103, PLANNED, 0), AT(130, ANSWERED, 50, 70) },
	  { 1, 29, 0, 0, 0 },
	  0 },
	{ "a trip that ends on another CPU meanwhile",
	  { AT(101, RECEIVED, 0), AT(103, PLANNED, 0), AT(130, ANSWERED, 105, 131) },
	  { 1, 4, 25, 0, 0 },
	  1 },
	{ "a daemon that starts over",
	  { AT(101, RECEIVED, 0), AT(103, PLANNED, 0), AT(900, RECEIVED, 105, 0),
	    AT(903, ANSWERED, 0), AT(907, ARRIVED, 0) },
	  { 1, 5, 0, 0, 4 },
	  0 },
	{ "a daemon without probes", { AT(900, ARRIVED, 0) }, { 0, 0, 0, 0, 0 }, 0 },
	{ "probes that come late",
	  { AT(500, ANSWERED, 0), AT(504, ARRIVED, 0) },
	  { 0, 0, 0, 0, 4 },
	  0 },
	{ "an answer that the module did not take",
	  { AT(101, RECEIVED, 0), AT(103, ANSWERED, 0), AT(107, ARRIVED, 0), AT(900, RECEIVED, 0) },
	  { 1, 2, 0, 0, 4 },
	  0 },
};

START_TEST(timeline_is_split_into_stages)
{
	const struct timeline *timeline = &timelines[_i];
	struct stage_clock clock = { .since_ns = MADE_NS };

	for (size_t i = 0; i < ARRAY_SIZE(timeline->passages) && timeline->passages[i].at_ns; i++) {
		const struct passage *passage = &timeline->passages[i];

		stage_clock_pass(&clock, passage->milestone, passage->at_ns,
				 passage->trip.submitted_ns ? &passage->trip : NULL);
	}
	for (unsigned stage = 0; stage < STAGES; stage++)
		ck_assert_msg(clock.stage_ns[stage] == timeline->stage_ns[stage],
			      "%s: stage %u took %llu", timeline->name, stage,
			      clock.stage_ns[stage]);
	ck_assert_uint_eq(clock.commits, timeline->commits);
}
END_TEST

TCase *stage_cases(void)
{
	TCase *tcase = tcase_create("stages");

	tcase_add_loop_test(tcase, timeline_is_split_into_stages, 0, ARRAY_SIZE(timelines));
	return tcase;
}
