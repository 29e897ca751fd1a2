/* SPDX-License-Identifier: Apache-2.0 */
/*
 * USDT probes, as listed in docs/tracing.md. Each is one no-op instruction until a tracer
 * attaches, so the pure layers may have them too. Pass only values that are at hand.
 */
#ifndef ETLM_BASE_PROBE_H
#define ETLM_BASE_PROBE_H

/* Registers and constants only: libbpf cannot read every form of memory operand. */
#define STAP_SDT_ARG_CONSTRAINT nr
#define SDT_USE_VARIADIC
#include <sys/sdt.h>

#define PROBE(name, ...) STAP_PROBEV(etlm, name, __VA_ARGS__)

#endif
