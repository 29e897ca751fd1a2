/* SPDX-License-Identifier: Apache-2.0 */
/* Sums up what the probes report, one interval at a time. */
#ifndef ETLM_TRACE_TALLY_H
#define ETLM_TRACE_TALLY_H

#include <jansson.h>

#include "latency.h"

struct tally *tally_new(void);
void tally_free(struct tally *tally);

void tally_add(struct tally *tally, const struct latency_event *event);
/* Ends the interval: returns its part of the report in docs/tracing.md, and begins the next. */
json_t *tally_close(struct tally *tally, const struct latency_counts *counts);

#endif
