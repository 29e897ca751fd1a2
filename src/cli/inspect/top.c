// SPDX-License-Identifier: Apache-2.0
/* etlm top: watches every volume's waits, and prints a report for each interval. */
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "base/clock.h"
#include "base/must.h"
#include "cli/fields.h"
#include "cli/inspect/contention.h"
#include "cli/inspect/options.h"
#include "cli/inspect/volumes.h"
#include "cli/inspect/wording.h"
#include "etcd/feed.h"
#include "etcd/schema.h"
#include "tool/print.h"

#define DEFAULT_INTERVAL_MS 1000
#define MIN_INTERVAL_MS 100
#define MAX_INTERVAL_MS 3600000
#define MAX_COUNT 1000000000
#define DEFAULT_LIMIT 10
#define MAX_LIMIT 1000
/* How often the feeds are asked whether they need a new list. */
#define TICK_MS 100
#define NOT_FOR_ETLMFS "top does not watch etlmfs volumes; use \"etlm locks\" or \"etlm why\""

struct top {
	unsigned interval_ms, limit, patience_ms;
	struct sprint sprint;
	struct volumes volumes;
	struct feed feeds[MAX_VOLUMES]; /* one for each volume */
	size_t feed_count;
	unsigned failures; /* of the feeds, in this interval */
	struct contention contention;
	uint64_t began_ms; /* of this interval */
};

static const struct volume_keys *volume_of(const struct feed *feed)
{
	const struct top *top = feed->arg;

	return &top->volumes.items[feed - top->feeds];
}

static bool top_take_list(struct feed *feed, const struct etcd_result *reads, int64_t revision)
{
	struct lock_wait *waits = must_calloc(reads->count, sizeof(*waits));
	const struct volume_keys *volume = volume_of(feed);
	struct top *top = feed->arg;
	size_t count = 0;

	(void)revision;
	for (size_t i = 0; i < reads->count; i++)
		count += schema_parse_wait(volume->space, &reads->kvs[i], &waits[count]) == PARSED;
	contention_relist(&top->contention, volume->name, waits, count, clock_now_ms());
	free(waits);
	return true;
}

static bool top_take_changes(struct feed *feed, const struct etcd_kv *events, size_t count)
{
	const struct volume_keys *volume = volume_of(feed);
	struct top *top = feed->arg;
	struct lock_wait wait;

	for (size_t i = 0; i < count; i++)
		if (schema_parse_wait(volume->space, &events[i], &wait) != PARSED_NAMELESS)
			contention_change(&top->contention, volume->name, &wait, clock_now_ms());
	return true;
}

static void top_feed_new_volumes(struct top *top)
{
	for (; top->feed_count < top->volumes.count; top->feed_count++)
		top->feeds[top->feed_count] = (struct feed){
			.transport = top->sprint.client.transport,
			.span = schema_all_of(top->volumes.arena,
					      top->volumes.items[top->feed_count].space, KEY_WAIT),
			.listed = top_take_list,
			.changed = top_take_changes,
			.arg = top,
			.failures = &top->failures,
		};
}

static void top_watch_interval(struct top *top)
{
	const uint64_t end_ms = top->began_ms + top->interval_ms;

	top_feed_new_volumes(top);
	for (uint64_t now_ms; (now_ms = clock_now_ms()) < end_ms;) {
		for (size_t i = 0; i < top->feed_count; i++)
			feed_poll(&top->feeds[i], 0, now_ms);
		top->sprint.deadline_ms = MIN(now_ms + TICK_MS, end_ms);
		sprint_sleep(&top->sprint);
	}
}

/*
 * Says why the interval's figures may be too low, or returns NULL. A watch on a frozen member
 * looks like a quiet cluster, so the search for new volumes doubles as a test of the member.
 */
static const char *top_check_interval(struct top *top)
{
	bool gap = top->failures;
	int error;

	top->sprint.deadline_ms = clock_now_ms() + top->patience_ms;
	error = volumes_find(&top->volumes, &top->sprint);
	top->failures = 0;
	for (size_t i = 0; i < top->feed_count; i++) {
		gap |= !top->feeds[i].current;
		if (error)
			feed_invalidate(&top->feeds[i], 0);
	}
	if (error)
		return top->sprint.error;
	if (gap)
		return "the watch on etcd had a gap";
	return top->contention.overflowed ? "too many locks to count; lower --interval" : NULL;
}

static json_t *top_end_interval(struct top *top)
{
	const char *problem = top_check_interval(top);
	const uint64_t now_ms = clock_now_ms();
	json_t *report = json_pack("{sI sI ss?}", "time", (json_int_t)time(NULL), "interval_ms",
				   (json_int_t)(now_ms - top->began_ms), "problem", problem);

	json_object_update_new(report, contention_close(&top->contention, top->limit, now_ms));
	top->began_ms = now_ms;
	return report;
}

static void top_print(const json_t *report)
{
	const json_t *total = json_object_get(report, "total");
	const time_t then = field_number(report, "time");
	char clock[sizeof("00:00:00")];

	strftime(clock, sizeof(clock), "%T", localtime(&then));
	printf("%s  in ", clock);
	write_duration(stdout, json_object_get(report, "interval_ms"));
	printf(": contended locks %lld, hand-offs %lld, waiters now %lld\n",
	       field_number(report, "contended"), field_number(total, "handoffs"),
	       field_number(total, "waiters"));
	if (*field_text(report, "problem"))
		print_line("WARNING: these figures are incomplete: %s",
			   field_text(report, "problem"));
	print_table(json_object_get(report, "locks"),
		    COLUMNS({ "VOLUME", "volume", NULL }, { "LOCK", "lock", NULL },
			    { "HAND-OFFS", "handoffs", NULL }, { "REFUSED", "refusals", NULL },
			    { "WAITED", "waited_ms", write_duration },
			    { "LONGEST", "longest_ms", write_duration },
			    { "WAITERS", "waiters", NULL }));
	if (field_number(report, "contended"))
		putchar('\n');
}

/* With a @count of 0, until a signal. */
static void top_report(struct top *top, unsigned count, const struct invocation *invocation)
{
	top->began_ms = clock_now_ms();
	do {
		top_watch_interval(top);
		invocation_print_report(invocation, top_end_interval(top), top_print);
	} while (fflush(stdout) == 0 && (!count || --count));
}

static int top_run(struct invocation *invocation)
{
	const unsigned interval_ms = invocation_duration_ms(invocation, "interval", MIN_INTERVAL_MS,
							    MAX_INTERVAL_MS, DEFAULT_INTERVAL_MS);
	const unsigned count = invocation_number(invocation, "count", 1, MAX_COUNT, 0);
	const unsigned limit = invocation_number(invocation, "limit", 1, MAX_LIMIT, DEFAULT_LIMIT);
	const char *volume = domain_option(invocation);
	struct top *top = arena_alloc(invocation->arena, sizeof(*top));
	int exit_code = EXIT_SUCCESS;
	struct domains domains;
	const char *failure;
	uint64_t deadline_ms;

	top->interval_ms = interval_ms;
	top->limit = limit;
	top->patience_ms = option_patience_ms(invocation);
	invocation_config(invocation);
	deadline_ms = clock_now_ms() + top->patience_ms;
	failure = domains_find(&domains, invocation, volume, SCOPE_ANY_VOLUME, deadline_ms);
	if (failure || domains.first->is_etlmfs)
		return invocation_fail(invocation, "%s", failure ? failure : NOT_FOR_ETLMFS);
	if (domains.first->next)
		fputs("note: " NOT_FOR_ETLMFS "\n", stderr);
	volumes_init(&top->volumes, invocation->arena, domains.first, domains.gfs2_volume);
	if (sprint_init(&top->sprint, &domains.first->config, deadline_ms) ||
	    volumes_find(&top->volumes, &top->sprint))
		exit_code = invocation_fail(invocation, "%s", top->sprint.error);
	else
		top_report(top, count, invocation);
	sprint_fini(&top->sprint);
	contention_fini(&top->contention);
	return exit_code;
}

const struct command top_command = {
	.name = "top",
	.summary = "show the most contended locks of the cluster, live",
	.options = OPTIONS(VOLUME_OPTION, { "interval", "TIME", "between reports; default: 1s" },
			   { "count", "N", "stop after this many reports" },
			   { "limit", "N", "list this many locks in each; default: 10" },
			   { "patience", "TIME", "wait this long for etcd; default: 1.5s" }),
	.details =
		"Reports the locks that nodes waited for longest in each interval. With --json,\n"
		"each report is one line. Once started, it carries on when etcd fails.\n"
		"It watches GFS2 volumes only.\n"
		"\nExamples:\n  etlm top\n  etlm top --interval 10s --count 1 --json\n"
		"\nExit codes:\n  0  it has made --count reports\n"
		"  1  at the start, etcd does not answer or there is no such GFS2 volume\n",
	.run = top_run,
};
