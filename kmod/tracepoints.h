/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's tracepoints, as listed in docs/tracing.md.
 *
 * The module may lack BTF, so bpf/ takes their raw arguments, in this order, and knows no type
 * but those of shared/.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM etlm

#if !defined(LOCK_ETCD_TRACEPOINTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define LOCK_ETCD_TRACEPOINTS_H

#include <linux/tracepoint.h>

#include "etlm_link.h"

/* clang-format off */
DECLARE_EVENT_CLASS(etlm_name_event,
	TP_PROTO(const struct etlm_mount *mount, const struct etlm_name *name, u32 mode),
	TP_ARGS(mount, name, mode),
	TP_STRUCT__entry(
		__field(u32, space)
		__field(u32, mode)
		__field(u64, type)
		__field(u64, number)
	),
	TP_fast_assign(
		__entry->space = mount->head.space;
		__entry->mode = mode;
		__entry->type = name->type;
		__entry->number = name->number;
	),
	TP_printk("space=%u type=%llu number=%llx mode=%u",
		  __entry->space, __entry->type, __entry->number, __entry->mode)
);

#define ETLM_NAME_EVENT(event)								\
	DEFINE_EVENT(etlm_name_event, event,						\
		TP_PROTO(const struct etlm_mount *mount, const struct etlm_name *name,	\
			 u32 mode),							\
		TP_ARGS(mount, name, mode))

ETLM_NAME_EVENT(etlm_local_grant);
ETLM_NAME_EVENT(etlm_block);
ETLM_NAME_EVENT(etlm_lower);
ETLM_NAME_EVENT(etlm_recall);
ETLM_NAME_EVENT(etlm_shrink);

TRACE_EVENT(etlm_widen,
	TP_PROTO(const struct etlm_mount *mount, const struct etlm_name *range),
	TP_ARGS(mount, range),
	TP_STRUCT__entry(
		__field(u32, space)
		__field(u64, type)
		__field(u64, number)
	),
	TP_fast_assign(
		__entry->space = mount->head.space;
		__entry->type = range->type;
		__entry->number = range->number;
	),
	TP_printk("space=%u type=%llu number=%llx", __entry->space, __entry->type, __entry->number)
);

TRACE_EVENT(etlm_request,
	TP_PROTO(const struct etlm_mount *mount, u64 request, const struct etlm_name *name,
		 u32 mode),
	TP_ARGS(mount, request, name, mode),
	TP_STRUCT__entry(
		__field(u32, space)
		__field(u32, mode)
		__field(u64, request)
		__field(u64, type)
		__field(u64, number)
	),
	TP_fast_assign(
		__entry->space = mount->head.space;
		__entry->mode = mode;
		__entry->request = request;
		__entry->type = name->type;
		__entry->number = name->number;
	),
	TP_printk("space=%u request=%llu type=%llu number=%llx mode=%u",
		  __entry->space, __entry->request, __entry->type, __entry->number, __entry->mode)
);

TRACE_EVENT(etlm_answer,
	TP_PROTO(const struct etlm_mount *mount, u64 request, const struct etlm_name *name,
		 u32 verdict),
	TP_ARGS(mount, request, name, verdict),
	TP_STRUCT__entry(
		__field(u32, space)
		__field(u32, verdict)
		__field(u64, request)
		__field(u64, type)
		__field(u64, number)
	),
	TP_fast_assign(
		__entry->space = mount->head.space;
		__entry->verdict = verdict;
		__entry->request = request;
		__entry->type = name->type;
		__entry->number = name->number;
	),
	TP_printk("space=%u request=%llu type=%llu number=%llx verdict=%u",
		  __entry->space, __entry->request, __entry->type, __entry->number,
		  __entry->verdict)
);

TRACE_EVENT(etlm_message,
	TP_PROTO(bool to_kernel, u32 bytes),
	TP_ARGS(to_kernel, bytes),
	TP_STRUCT__entry(
		__field(u32, to_kernel)
		__field(u32, bytes)
	),
	TP_fast_assign(
		__entry->to_kernel = to_kernel;
		__entry->bytes = bytes;
	),
	TP_printk("to_kernel=%u bytes=%u", __entry->to_kernel, __entry->bytes)
);

TRACE_EVENT(etlm_record,
	TP_PROTO(bool to_kernel, u32 kind, u32 space, u64 request),
	TP_ARGS(to_kernel, kind, space, request),
	TP_STRUCT__entry(
		__field(u32, to_kernel)
		__field(u32, kind)
		__field(u32, space)
		__field(u64, request)
	),
	TP_fast_assign(
		__entry->to_kernel = to_kernel;
		__entry->kind = kind;
		__entry->space = space;
		__entry->request = request;
	),
	TP_printk("to_kernel=%u kind=%u space=%u request=%llu",
		  __entry->to_kernel, __entry->kind, __entry->space, __entry->request)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE tracepoints
#include <trace/define_trace.h>
