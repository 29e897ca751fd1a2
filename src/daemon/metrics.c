// SPDX-License-Identifier: Apache-2.0
#include "daemon/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <uv.h>

#include "base/log.h"
#include "base/must.h"

#define MS_PER_S 1e3
#define NS_PER_S 1e9
/* Each byte of a name may need a backslash. */
#define LABEL_BYTES (2 * ETLM_SPACE_NAME_BYTES)

struct volume_figures {
	char name[ETLM_SPACE_NAME_BYTES];
	bool mounted, blocked;
};

struct recovery_figures {
	char volume[ETLM_SPACE_NAME_BYTES];
	struct node_name peer;
	uint64_t age_ms;
};

struct extra_figure {
	const char *name, *help;
	uint64_t value;
};

struct metrics {
	const struct node_options *options;
	time_t started;
	uint64_t taken_ns;
	struct node_status node; /* but for its strings */
	bool blocked;
	struct volume_figures *volumes;
	struct recovery_figures *recoveries;
	struct extra_figure *extras;
	size_t volume_count, recovery_count, extra_count;
};

/* A mount may wait behind an unmount of the same name, and a series must not appear twice. */
static void metrics_add_volume(struct metrics *metrics, const struct volume_status *status)
{
	struct volume_figures *volume = NULL;

	for (size_t i = 0; i < metrics->volume_count; i++)
		if (strcmp(metrics->volumes[i].name, status->name) == 0)
			volume = &metrics->volumes[i];
	if (!volume)
		volume = APPEND(metrics->volumes, metrics->volume_count);
	snprintf(volume->name, sizeof(volume->name), "%s", status->name);
	volume->mounted |= strcmp(status->state, "mounted") == 0;
	volume->blocked |= status->problem != NULL;
}

/* Likewise, two boots of one peer may await recovery. */
static void metrics_add_recovery(struct metrics *metrics, const struct recovery_status *status)
{
	struct recovery_figures *recovery = NULL;

	for (size_t i = 0; i < metrics->recovery_count; i++)
		if (strcmp(metrics->recoveries[i].volume, status->volume) == 0 &&
		    strcmp(metrics->recoveries[i].peer.text, status->node) == 0)
			recovery = &metrics->recoveries[i];
	if (!recovery)
		recovery = APPEND(metrics->recoveries, metrics->recovery_count);
	snprintf(recovery->volume, sizeof(recovery->volume), "%s", status->volume);
	snprintf(recovery->peer.text, sizeof(recovery->peer.text), "%s", status->node);
	recovery->age_ms = MAX(recovery->age_ms, status->age_ms);
}

struct metrics *metrics_new(const struct node *node, const struct node_options *options,
			    time_t started)
{
	struct metrics *metrics = must_calloc(1, sizeof(*metrics));
	struct recovery_status recovery;
	struct volume_status volume;

	*metrics = (struct metrics){ .options = options,
				     .started = started,
				     .taken_ns = uv_hrtime(),
				     .node = node_status(node) };
	metrics->blocked = metrics->node.problem;
	for (size_t i = 0; node_volume_status(node, i, &volume); i++)
		metrics_add_volume(metrics, &volume);
	for (size_t i = 0; node_recovery_status(node, i, &recovery); i++)
		metrics_add_recovery(metrics, &recovery);
	return metrics;
}

void metrics_add(struct metrics *metrics, const char *name, uint64_t value, const char *help)
{
	*APPEND(metrics->extras, metrics->extra_count) = (struct extra_figure){ name, help, value };
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	free(metrics->volumes);
	free(metrics->recoveries);
	free(metrics->extras);
	free(metrics);
}

/* Only a volume's name is a stranger's. Those of nodes and clusters have been checked. */
static const char *as_label(const char *name, char label[LABEL_BYTES])
{
	char *end = label;

	for (; *name; name++) {
		if (*name == '"' || *name == '\\')
			*end++ = '\\';
		*end++ = *name;
	}
	*end = '\0';
	log_make_printable(label);
	return label;
}

static void write_heading(FILE *out, const char *type, const char *name, const char *help)
{
	fprintf(out, "# HELP etlm_%s %s\n# TYPE etlm_%s %s\n", name, help, name, type);
}

static void write_gauge(FILE *out, const char *name, double value, const char *help)
{
	write_heading(out, "gauge", name, help);
	fprintf(out, "etlm_%s %.15g\n", name, value);
}

static void write_counter(FILE *out, const char *name, uint64_t value, const char *help)
{
	write_heading(out, "counter", name, help);
	fprintf(out, "etlm_%s %" PRIu64 "\n", name, value);
}

static void write_daemon(const struct metrics *metrics, FILE *out)
{
	write_heading(out, "gauge", "info", "Which node this is.");
	fprintf(out, "etlm_info{cluster=\"%s\",node=\"%s\",version=\"" ETLM_VERSION "\"} 1\n",
		metrics->options->cluster, metrics->options->self.node.text);
	write_gauge(out, "start_time_seconds", (double)metrics->started, "When etlmd started.");
	write_gauge(out, "metrics_age_seconds",
		    (double)(uv_hrtime() - metrics->taken_ns) / NS_PER_S,
		    "Time since etlmd's main thread last gave these figures.");
	write_gauge(out, "registered", metrics->node.registered,
		    "1 once this etlmd has registered with the cluster.");
	write_gauge(out, "blocked", metrics->blocked,
		    "1 while the node cannot commit, so that locks and mounts wait.");
	write_gauge(out, "halted", metrics->node.halted,
		    "1 if locking has stopped because etcd was wiped or restored.");
}

static void write_locks(const struct node_status *node, FILE *out)
{
	write_counter(out, "lock_requests_total", node->requests,
		      "Lock requests that the kernel could not grant by itself.");
	write_gauge(out, "lock_requests_waiting", (double)node->waiting,
		    "Lock requests that have no answer yet.");
	write_gauge(out, "lock_oldest_wait_seconds", (double)node->oldest_wait_ms / MS_PER_S,
		    "Age of the oldest lock request that has no answer yet.");
}

static void write_commit_times(const struct node_status *node, FILE *out)
{
	uint64_t count = 0;

	write_heading(out, "histogram", "commit_duration_seconds",
		      "Time from a commit's first attempt to etcd's reply.");
	for (size_t i = 0; i < COMMIT_MS_BUCKETS; i++) {
		char bound[32] = "+Inf";

		if (i < ARRAY_SIZE(commit_ms_bounds))
			snprintf(bound, sizeof(bound), "%g",
				 (double)commit_ms_bounds[i] / MS_PER_S);
		count += node->commit_ms_buckets[i];
		fprintf(out, "etlm_commit_duration_seconds_bucket{le=\"%s\"} %" PRIu64 "\n", bound,
			count);
	}
	fprintf(out, "etlm_commit_duration_seconds_sum %.3f\n",
		(double)node->commit_ms_sum / MS_PER_S);
	fprintf(out, "etlm_commit_duration_seconds_count %" PRIu64 "\n", count);
}

static void write_etcd(const struct metrics *metrics, FILE *out)
{
	const struct node_status *node = &metrics->node;

	write_commit_times(node, out);
	write_counter(out, "commit_failures_total", node->commit_failures,
		      "Attempts to commit that failed and were repeated.");
	write_counter(out, "lease_losses_total", node->lease_losses,
		      "Times that this node's membership lease lapsed.");
	write_gauge(out, "etcd_quota_bytes", (double)metrics->options->quota_bytes,
		    "etcd's quota, as etlm.conf gives it.");
	if (node->etcd_used_bytes)
		write_gauge(out, "etcd_used_bytes", (double)node->etcd_used_bytes,
			    "Space in use in etcd, as of the last minute.");
}

static void write_volumes(const struct metrics *metrics, FILE *out)
{
	const struct volume_figures *volumes = metrics->volumes;
	char label[LABEL_BYTES];

	write_heading(out, "gauge", "volume_mounted",
		      "1 if the volume is mounted, 0 while it is being mounted or unmounted.");
	for (size_t i = 0; i < metrics->volume_count; i++)
		fprintf(out, "etlm_volume_mounted{volume=\"%s\"} %d\n",
			as_label(volumes[i].name, label), volumes[i].mounted);
	write_heading(out, "gauge", "volume_blocked",
		      "1 while the volume has a problem of its own.");
	for (size_t i = 0; i < metrics->volume_count; i++)
		fprintf(out, "etlm_volume_blocked{volume=\"%s\"} %d\n",
			as_label(volumes[i].name, label), volumes[i].blocked);
}

static void write_fencing(const struct metrics *metrics, FILE *out)
{
	char label[LABEL_BYTES];

	write_counter(out, "fences_total", metrics->node.fences,
		      "This node's tries to fence a peer that gave proof.");
	write_counter(out, "fence_failures_total", metrics->node.fence_failures,
		      "This node's tries to fence a peer that failed.");
	write_heading(out, "gauge", "recovery_age_seconds",
		      "Time for which an absent peer has awaited its fence and purge.");
	for (size_t i = 0; i < metrics->recovery_count; i++) {
		const struct recovery_figures *recovery = &metrics->recoveries[i];

		fprintf(out, "etlm_recovery_age_seconds{volume=\"%s\",peer=\"%s\"} %.3f\n",
			as_label(recovery->volume, label), recovery->peer.text,
			(double)recovery->age_ms / MS_PER_S);
	}
}

static void write_extra(const struct extra_figure *extra, FILE *out)
{
	if (strstr(extra->name, "_total"))
		write_counter(out, extra->name, extra->value, extra->help);
	else
		write_gauge(out, extra->name, (double)extra->value, extra->help);
}

void metrics_write(const struct metrics *metrics, FILE *out)
{
	write_daemon(metrics, out);
	write_locks(&metrics->node, out);
	write_etcd(metrics, out);
	write_volumes(metrics, out);
	write_fencing(metrics, out);
	for (size_t i = 0; i < metrics->extra_count; i++)
		write_extra(&metrics->extras[i], out);
}
