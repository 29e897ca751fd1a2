// SPDX-License-Identifier: Apache-2.0
#include "cli/trace/trace_report.h"

#include <sys/param.h>

#include "cli/fields.h"
#include "tool/print.h"

#define BAR "########"
#define BAR_WIDTH ((json_int_t)sizeof(BAR) - 1)
/* A little always falls between the link's tracepoint and the table's. */
#define NOTABLE_UNACCOUNTED_SHARE 0.1

static void write_time(FILE *cell, const json_t *value)
{
	json_int_t us = json_integer_value(value);

	if (!value)
		fputs("-", cell);
	else if (us < 1000)
		fprintf(cell, "%lld us", us);
	else if (us < 1000000)
		fprintf(cell, "%.1f ms", (double)us / 1e3);
	else
		fprintf(cell, "%.1f s", (double)us / 1e6);
}

static void write_percent(FILE *cell, const json_t *share)
{
	if (json_is_number(share))
		fprintf(cell, "%.1f%%", 100 * json_number_value(share));
	else
		fputs("-", cell);
}

/* A copy of @object, with one more field. */
static json_t *labelled(json_t *object, const char *field, const char *label)
{
	json_t *row = json_copy(object);

	json_object_set_new(row, field, json_string(label));
	return row;
}

static void print_warnings(const json_t *report)
{
	const json_t *daemon = json_object_get(report, "daemon");
	const json_t *all = json_object_get(report, "all");

	if (field_number(report, "lost"))
		print_line("WARNING: requests lost and not counted below: %lld; raise --buffer",
			   field_number(report, "lost"));
	if (field_number(daemon, "restarts"))
		print_line("WARNING: restarts of etlmd: %lld", field_number(daemon, "restarts"));
	if (!json_is_true(json_object_get(daemon, "running")))
		print_line("WARNING: etlmd is not running");
	if (json_number_value(json_object_get(all, "unaccounted_share")) >
	    NOTABLE_UNACCOUNTED_SHARE)
		print_line("WARNING: the stages do not add up to the total; see \"unaccounted\"");
}

static void print_traffic(const json_t *netlink)
{
	const json_t *up = json_object_get(netlink, "to_daemon");
	const json_t *down = json_object_get(netlink, "to_kernel");

	print_line("Netlink: to etlmd %lld records in %lld messages, back %lld in %lld",
		   field_number(up, "records"), field_number(up, "messages"),
		   field_number(down, "records"), field_number(down, "messages"));
}

static void print_requests(json_t *groups)
{
	json_t *rows = json_array(), *group;
	const char *type;

	json_object_foreach(groups, type, group)
		json_array_append_new(rows, labelled(group, "type", type));
	print_table(rows, COLUMNS({ "TYPE", "type", NULL }, { "LOCAL", "local", NULL },
				  { "BY ETLMD", "by_daemon", NULL },
				  { "LOCAL SHARE", "local_share", write_percent },
				  { "REFUSED", "refused", NULL }, { "COMMITS", "commits", NULL }));
	json_decref(rows);
}

static void print_stages(const char *type, const json_t *group, json_t *stages)
{
	json_t *rows = json_array(), *times;
	const char *stage;

	json_object_foreach(stages, stage, times)
		json_array_append_new(rows, labelled(times, "stage", stage));
	json_array_insert_new(rows, json_array_size(rows) - 1,
			      json_pack("{ss sO sO}", "stage", "unaccounted", "share",
					json_object_get(group, "unaccounted_share"), "sum_us",
					json_object_get(group, "unaccounted_us")));
	print_table(rows,
		    COLUMNS({ type, "stage", NULL }, { "REQUESTS", "count", NULL },
			    { "SHARE", "share", write_percent }, { "TIME", "sum_us", write_time },
			    { "MEAN", "mean_us", write_time }, { "P50", "p50_us", write_time },
			    { "P99", "p99_us", write_time }, { "MAX", "max_us", write_time }));
	json_decref(rows);
}

/* The bar is scaled to the fullest bucket. */
static json_t *bar_below(const json_t *times, json_int_t below_us)
{
	json_int_t count = 0, most = 1;
	json_t *bucket;
	size_t i;

	json_array_foreach(json_object_get(times, "buckets"), i, bucket) {
		most = MAX(most, field_number(bucket, "count"));
		if (field_number(bucket, "below_us") == below_us)
			count = field_number(bucket, "count");
	}
	if (!count)
		return json_string("");
	return json_sprintf("%.*s %lld", (int)howmany(count * BAR_WIDTH, most), BAR, count);
}

/* Side by side, with a row for each bucket that any of them needs. */
static void print_histograms(json_t *stages)
{
	json_int_t first_us = LLONG_MAX, last_us = 0;
	json_t *rows = json_array(), *times, *bucket;
	const char *stage;
	size_t i;

	json_object_foreach(stages, stage, times) {
		json_array_foreach(json_object_get(times, "buckets"), i, bucket) {
			first_us = MIN(first_us, field_number(bucket, "below_us"));
			last_us = MAX(last_us, field_number(bucket, "below_us"));
		}
	}
	for (json_int_t below_us = first_us; below_us <= last_us; below_us *= 2) {
		json_t *row = json_pack("{sI}", "below_us", below_us);

		json_object_foreach(stages, stage, times)
			json_object_set_new(row, stage, bar_below(times, below_us));
		json_array_append_new(rows, row);
	}
	print_table(rows, COLUMNS({ "BELOW", "below_us", write_time },
				  { "TO_DAEMON", "to_daemon", NULL }, { "QUEUE", "queue", NULL },
				  { "ETCD", "etcd", NULL }, { "HOLDER", "holder", NULL },
				  { "TO_KERNEL", "to_kernel", NULL }, { "TOTAL", "total", NULL }));
	json_decref(rows);
}

static void print_times(const char *type, const json_t *group)
{
	json_t *stages = json_copy(json_object_get(group, "stages"));
	json_t *title = json_sprintf("STAGE (%s)", type);

	json_object_set(stages, "total", json_object_get(group, "total"));
	print_stages(json_string_value(title), group, stages);
	print_histograms(stages);
	json_decref(title);
	json_decref(stages);
}

void trace_report_print(const json_t *report)
{
	json_t *all = json_object_get(report, "all"), *group;
	json_t *groups = json_pack("{sO}", "all", all);
	json_int_t requests = field_number(all, "local") + field_number(all, "by_daemon");
	const char *type;

	print_line("Interval of %.1f s: requests answered %lld, still waiting %lld",
		   (double)field_number(report, "interval_ms") / 1000, requests,
		   field_number(report, "waiting"));
	print_warnings(report);
	print_traffic(json_object_get(report, "netlink"));
	json_object_update(groups, json_object_get(report, "types"));
	if (requests)
		print_requests(groups);
	json_object_foreach(groups, type, group)
		if (field_number(group, "by_daemon"))
			print_times(type, group);
	print_table(json_object_get(report, "hottest"),
		    COLUMNS({ "HOTTEST LOCK", "lock", NULL }, { "VOLUME", "volume", NULL },
			    { "REQUESTS", "requests", NULL }, { "TIME", "total_us", write_time },
			    { "HOLDER", "holder_us", write_time },
			    { "MAX", "max_us", write_time }));
	putchar('\n');
	json_decref(groups);
}
