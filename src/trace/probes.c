// SPDX-License-Identifier: Apache-2.0
#include "trace/probes.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/must.h"
#include "latency.skel.h"

struct probes {
	struct latency_bpf *skeleton;
	struct ring_buffer *ring;
	struct bpf_link **daemon_links;
	size_t daemon_link_count;
	probes_event_fn *take;
	void *arg;
};

/* Its advice is often beside the point, so it shows only on request. */
static int log_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv("ETLM_BPF_DEBUG") ? vfprintf(stderr, format, args)
								: 0;
}

/* @if_absent explains ENOENT, unless it is NULL. */
static void log_failure(const char *what, int error, const char *if_absent)
{
	if (error == EPERM)
		log_line(LOG_ERROR, "cannot %s: not permitted; it takes root, with CAP_SYS_ADMIN",
			 what);
	else if (error == ENOSYS)
		log_line(LOG_ERROR, "cannot %s: this kernel has no BPF", what);
	else if (error == ENOENT && if_absent)
		log_line(LOG_ERROR, "cannot %s: %s", what, if_absent);
	else
		log_line(LOG_ERROR, "cannot %s: %s; set ETLM_BPF_DEBUG=1 for details", what,
			 strerror(error));
}

static int probes_take_event(void *arg, void *event, size_t size)
{
	struct probes *probes = arg;

	ASSERT(size == sizeof(struct latency_event));
	probes->take(probes->arg, event);
	return 0;
}

static int probes_open(struct probes *probes, unsigned buffer_kib)
{
	struct latency_bpf *skeleton = probes->skeleton = latency_bpf__open();
	int error;

	if (!skeleton)
		return -errno;
	/* libbpf rounds it up to what the kernel takes. */
	error = bpf_map__set_max_entries(skeleton->maps.events, buffer_kib * 1024);
	if (!error)
		error = latency_bpf__load(skeleton);
	if (error)
		return error;
	probes->ring = ring_buffer__new(bpf_map__fd(skeleton->maps.events), probes_take_event,
					probes, NULL);
	return probes->ring ? 0 : -errno;
}

struct probes *probes_load(unsigned buffer_kib, probes_event_fn *take, void *arg)
{
	struct probes *probes = must_calloc(1, sizeof(*probes));
	int error;

	*probes = (struct probes){ .take = take, .arg = arg };
	libbpf_set_print(log_libbpf);
	error = probes_open(probes, buffer_kib);
	if (!error)
		return probes;
	log_failure("load the BPF programs", -error, NULL);
	probes_free(probes);
	return NULL;
}

static void probes_detach_daemon(struct probes *probes)
{
	while (probes->daemon_link_count)
		bpf_link__destroy(probes->daemon_links[--probes->daemon_link_count]);
}

void probes_free(struct probes *probes)
{
	probes_detach_daemon(probes);
	free(probes->daemon_links);
	ring_buffer__free(probes->ring);
	latency_bpf__destroy(probes->skeleton);
	free(probes);
}

bool probes_attach_daemon(struct probes *probes, int program_fd)
{
	const pid_t any_process = -1;
	struct bpf_program *program;
	char path[32];

	probes_detach_daemon(probes);
	/* The file may have been replaced or deleted since the daemon started. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", program_fd);
	bpf_object__for_each_program(program, probes->skeleton->obj) {
		struct bpf_link *link;

		if (strcmp(bpf_program__section_name(program), "usdt") != 0)
			continue;
		link = bpf_program__attach_usdt(program, any_process, path, "etlm",
						bpf_program__name(program), NULL);
		if (!link) {
			log_failure("attach to etlmd", errno,
				    "it lacks a probe, or the kernel lacks uprobes; run the etlm "
				    "that was built with it");
			return false;
		}
		*APPEND(probes->daemon_links, probes->daemon_link_count) = link;
	}
	return true;
}

bool probes_attach_module(struct probes *probes)
{
	struct latency_bpf *skeleton = probes->skeleton;
	int error;

	/* Last, or a request could be followed and its answer missed. */
	bpf_program__set_autoattach(skeleton->progs.on_request, false);
	error = latency_bpf__attach(skeleton);
	if (!error) {
		skeleton->links.on_request = bpf_program__attach(skeleton->progs.on_request);
		error = skeleton->links.on_request ? 0 : -errno;
	}
	if (error)
		log_failure("attach to the lock_etcd module", -error,
			    "it lacks a tracepoint; load the one that was built with this etlm");
	return !error;
}

void probes_drain(struct probes *probes)
{
	ring_buffer__consume(probes->ring);
}

struct latency_counts probes_counts(const struct probes *probes)
{
	return probes->skeleton->bss->counts;
}
