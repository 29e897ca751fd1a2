// SPDX-License-Identifier: GPL-2.0
/*
 * Follows each lock request from the module, over netlink, through etlmd and back.
 *
 * It reads raw tracepoints' arguments and no structure of the kernel's. So one object runs on
 * every kernel, with no BTF from the kernel, the module or the machine that built it.
 */
#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>
#include <bpf/usdt.bpf.h>

#include "stage_clock.h"

#define MAX_WAITING_REQUESTS 65536
/* Few are in flight at once, but each CPU sets some entries aside. */
#define MAX_TRIPS 16384

#define COUNT(counter, amount) __sync_fetch_and_add(&(counter), amount)

char LICENSE[] SEC("license") = "GPL";

struct request_id {
	__u64 space, serial;
};

struct request {
	__u64 made_ns;
	__u64 batch; /* its address in the daemon, from MILESTONE_PLANNED to the next; else 0 */
	struct stage_clock clock;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_WAITING_REQUESTS);
	__type(key, struct request_id);
	__type(value, struct request);
} requests SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_TRIPS);
	__type(key, __u64);
	__type(value, struct trip);
} trips SEC(".maps");

/* The loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

struct latency_counts counts;

static __always_inline struct request_id request_id_of(const struct etlm_mount *mount, __u64 serial)
{
	__u32 space = 0;

	bpf_probe_read_kernel(&space, sizeof(space), &mount->head.space);
	return (struct request_id){ space, serial };
}

/* A request that is older than the trace is not in the table, and is passed over. */
static __always_inline int request_pass(__u32 space, __u64 serial, enum milestone milestone,
					__u64 batch)
{
	struct request_id id = { space, serial };
	struct request *request = bpf_map_lookup_elem(&requests, &id);
	const struct trip *trip = NULL;

	if (!request)
		return 0;
	if (request->batch)
		trip = bpf_map_lookup_elem(&trips, &request->batch);
	stage_clock_pass(&request->clock, milestone, bpf_ktime_get_ns(), trip);
	request->batch = batch;
	return 0;
}

SEC("raw_tp/etlm_local_grant")
int BPF_PROG(on_local_grant, const struct etlm_mount *mount __attribute__((unused)),
	     const struct etlm_name *name)
{
	__u64 type = 0;

	bpf_probe_read_kernel(&type, sizeof(type), &name->type);
	if (type < ETLM_TYPES)
		COUNT(counts.local_grants[type], 1);
	return 0;
}

SEC("raw_tp/etlm_request")
int BPF_PROG(on_request, const struct etlm_mount *mount, __u64 serial)
{
	struct request_id id = request_id_of(mount, serial);
	__u64 now_ns = bpf_ktime_get_ns();
	struct request request = { .made_ns = now_ns, .clock = { .since_ns = now_ns } };

	if (bpf_map_update_elem(&requests, &id, &request, BPF_NOEXIST))
		COUNT(counts.lost, 1);
	else
		COUNT(counts.waiting, 1);
	return 0;
}

SEC("raw_tp/etlm_answer")
int BPF_PROG(on_answer, const struct etlm_mount *mount, __u64 serial, const struct etlm_name *name,
	     __u32 verdict)
{
	struct request_id id = request_id_of(mount, serial);
	const struct request *request = bpf_map_lookup_elem(&requests, &id);
	struct latency_event *event;

	if (!request)
		return 0;
	event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
	if (event) {
		event->total_ns = bpf_ktime_get_ns() - request->made_ns;
		__builtin_memcpy(event->stage_ns, request->clock.stage_ns, sizeof(event->stage_ns));
		event->space = id.space;
		event->verdict = verdict;
		event->commits = request->clock.commits;
		bpf_probe_read_kernel(&event->name, sizeof(event->name), name);
		bpf_probe_read_kernel(event->volume, sizeof(event->volume), mount->name);
		/* The loader comes by itself. Waking it would add to the time that we measure. */
		bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	} else {
		COUNT(counts.lost, 1);
	}
	bpf_map_delete_elem(&requests, &id);
	COUNT(counts.waiting, -1);
	return 0;
}

SEC("raw_tp/etlm_message")
int BPF_PROG(on_message, __u8 to_kernel, __u32 bytes)
{
	struct latency_traffic *traffic = to_kernel ? &counts.to_kernel : &counts.to_daemon;

	COUNT(traffic->messages, 1);
	COUNT(traffic->bytes, bytes);
	return 0;
}

SEC("raw_tp/etlm_record")
int BPF_PROG(on_record, __u8 to_kernel, __u32 kind, __u32 space, __u64 serial)
{
	struct latency_traffic *traffic = to_kernel ? &counts.to_kernel : &counts.to_daemon;

	COUNT(traffic->records, 1);
	return kind == ETLM_ANSWER ? request_pass(space, serial, MILESTONE_ARRIVED, 0) : 0;
}

/* The loader attaches each of the rest to the daemon's probe of the same name. */

SEC("usdt")
int BPF_USDT(request_received, __u32 space, __u64 serial)
{
	return request_pass(space, serial, MILESTONE_RECEIVED, 0);
}

SEC("usdt")
int BPF_USDT(request_planned, __u32 space, __u64 serial, __u64 batch)
{
	return request_pass(space, serial, MILESTONE_PLANNED, batch);
}

SEC("usdt")
int BPF_USDT(request_resumed, __u32 space, __u64 serial)
{
	return request_pass(space, serial, MILESTONE_RESUMED, 0);
}

SEC("usdt")
int BPF_USDT(request_blocked, __u32 space, __u64 serial)
{
	return request_pass(space, serial, MILESTONE_BLOCKED, 0);
}

SEC("usdt")
int BPF_USDT(request_answered, __u32 space, __u64 serial)
{
	return request_pass(space, serial, MILESTONE_ANSWERED, 0);
}

SEC("usdt")
int BPF_USDT(batch_submitted, __u64 batch)
{
	struct trip trip = { .submitted_ns = bpf_ktime_get_ns() };

	bpf_map_update_elem(&trips, &batch, &trip, BPF_ANY);
	return 0;
}

SEC("usdt")
int BPF_USDT(batch_returned, __u64 batch)
{
	struct trip *trip = bpf_map_lookup_elem(&trips, &batch);

	if (trip)
		trip->returned_ns = bpf_ktime_get_ns();
	return 0;
}
