/* SPDX-License-Identifier: Apache-2.0 */
/* Loads bpf/latency.bpf.c, attaches it and reads from it. A call that fails logs why. */
#ifndef ETLM_TRACE_PROBES_H
#define ETLM_TRACE_PROBES_H

#include "latency.h"

typedef void probes_event_fn(void *arg, const struct latency_event *event);

/* NULL on failure. */
struct probes *probes_load(unsigned buffer_kib, probes_event_fn *take, void *arg);
void probes_free(struct probes *probes);

/* To every process that runs this file, now or later, and no longer to any earlier file. */
bool probes_attach_daemon(struct probes *probes, int program_fd);
/* Requests are followed from here on, so attach the daemon first. */
bool probes_attach_module(struct probes *probes);

/* Passes on the events that have gathered. Does not wait. */
void probes_drain(struct probes *probes);
struct latency_counts probes_counts(const struct probes *probes);

#endif
