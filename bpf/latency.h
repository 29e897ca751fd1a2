/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* What latency.bpf.c reports to its loader. */
#ifndef ETLM_BPF_LATENCY_H
#define ETLM_BPF_LATENCY_H

#include "etlm_link.h"

enum stage { STAGE_TO_DAEMON, STAGE_QUEUE, STAGE_ETCD, STAGE_HOLDER, STAGE_TO_KERNEL, STAGES };

/* One for each request that the daemon has answered. */
struct latency_event {
	struct etlm_name name;
	__u64 total_ns; /* between the lock table's own two tracepoints, whatever the stages say */
	__u64 stage_ns[STAGES];
	__u32 space;
	__u32 verdict;
	__u32 commits;
	char volume[ETLM_SPACE_NAME_BYTES];
};

struct latency_traffic {
	__u64 messages, records, bytes;
};

/* Since the programs were loaded. What is too frequent for an event is only counted. */
struct latency_counts {
	__u64 local_grants[ETLM_TYPES];
	struct latency_traffic to_daemon, to_kernel;
	__u64 lost;    /* requests that found no room, in the table or in the ring */
	__u64 waiting; /* requests that are being followed now */
};

#endif
