// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/report.h"

#include <unistd.h>

#include "base/log.h"
#include "base/must.h"
#include "daemon/control.h"
#include "daemon/exporter.h"
#include "etcd/grpc_transport.h"

#define FIGURE(field, series, help)                                                                \
	{                                                                                          \
#field, "fs_" series, help, offsetof(struct fs_status, field)                      \
	}

static const struct figure {
	const char *key, *series, *help;
	size_t offset;
} figures[] = {
	FIGURE(inodes, "inodes", "Inodes in memory."),
	FIGURE(locks, "locks", "Inode locks that the node holds or caches."),
	FIGURE(waiting, "locks_waiting", "Inode locks that the node waits for."),
	FIGURE(dirty_bytes, "dirty_bytes", "Written data that is not published yet."),
	FIGURE(commits, "commits_total", "The file system's commits."),
	FIGURE(reads, "etcd_reads_total", "The file system's reads of etcd."),
	FIGURE(lock_requests, "lock_requests_total",
	       "Inode locks asked for, those of new files aside."),
	FIGURE(recalls, "recalls_total", "Inode locks given up for a peer."),
	FIGURE(session_losses, "session_losses_total", "Times that the inode locks' lease lapsed."),
	FIGURE(lost_files, "lost_files_total", "Files whose unpublished writes were lost."),
	FIGURE(checksum_errors, "checksum_errors_total",
	       "Reads that did not match their checksum."),
	FIGURE(read_bytes, "read_bytes_total", "Data read from the device."),
	FIGURE(written_bytes, "written_bytes_total", "Data written to the device."),
};

static struct fs_status status_of(const struct report *report)
{
	return report->fs ? fs_status(report->fs) : (struct fs_status){ 0 };
}

static uint64_t value_of(const struct figure *figure, const struct fs_status *status)
{
	return *(const uint64_t *)((const char *)status + figure->offset);
}

/* A path need not be the UTF-8 that JSON requires. */
static json_t *describe_path(const char *path)
{
	json_t *text = json_string(path);
	char *copy;

	if (text)
		return text;
	copy = strdup(path);
	ASSERT(copy);
	log_make_printable(copy);
	text = json_string(copy);
	free(copy);
	return text;
}

static void extend_status(void *arg, json_t *reply)
{
	const struct report *report = arg;
	struct fs_status status = status_of(report);
	json_t *own = json_pack("{ss so so si sb}", "volume", report->volume->config.cluster,
				"device", describe_path(report->options->device), "mount_point",
				describe_path(report->options->mount_point), "pid", getpid(),
				"has_session", status.has_session);

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		json_object_set_new(own, figures[i].key,
				    json_integer((json_int_t)value_of(&figures[i], &status)));
	json_object_set_new(reply, "etlmfs", own);
}

static void extend_metrics(void *report, struct metrics *metrics)
{
	struct fs_status status = status_of(report);

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		metrics_add(metrics, figures[i].series, value_of(&figures[i], &status),
			    figures[i].help);
}

void report_open(struct report *report, uv_loop_t *loop, struct node *node,
		 const struct etcd_transport *transport)
{
	const struct mount_volume *volume = report->volume;

	report->control = control_open(
		loop, volume->config.socket,
		&(struct control_subject){ node, &volume->node, transport, etcd_grpc_endpoint });
	if (report->control)
		control_extend(report->control, extend_status, report);
	report->exporter = exporter_open(loop, &report->options->metrics, node, &volume->node);
	exporter_extend(report->exporter, extend_metrics, report);
}

void report_close(struct report *report)
{
	exporter_close(report->exporter);
	if (report->control)
		control_close(report->control);
}
