// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/call.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/must.h"
#include "sim/trace.h"

const char *const call_names[SYS_KINDS] = {
	"make",	       "symlink",  "link",  "unlink",  "rmdir",	   "rename",	"open",
	"list",	       "readlink", "stat",  "setattr", "getxattr", "listxattr", "setxattr",
	"removexattr", "fsync",	   "read",  "write",   "store",	   "fallocate", "close",
	"sync",	       "statfs",   "scrub", "unmount",
};

void *call_add_data(struct call *call, const void *bytes, size_t size)
{
	char *end;

	call->data = must_resize(call->data, call->data_size + size + 1, 1);
	end = call->data + call->data_size;
	call->data_size += size;
	end[size] = '\0';
	return bytes ? memcpy(end, bytes, size) : memset(end, 0, size);
}

static int entry_order(const void *a, const void *b)
{
	return strcmp(((const struct call_entry *)a)->name, ((const struct call_entry *)b)->name);
}

void call_sort_entries(struct call *call)
{
	if (call->data)
		qsort(call->data, call->data_size / sizeof(struct call_entry),
		      sizeof(struct call_entry), entry_order);
}

void call_trace(const struct call *call, char node)
{
	if (call->done)
		TRACE("%c pid %u: %s gives %s inode=%ju data=%zu", node, call->caller.pid,
		      call_names[call->kind], call->error ? strerrorname_np(-call->error) : "0",
		      (uintmax_t)call->stat.st_ino, call->data_size);
	else
		TRACE("%c pid %u: %s \"%.40s\" \"%.40s\" fd=%d flags=%#x mode=%o offset=%" PRIu64
		      " size=%zu",
		      node, call->caller.pid, call_names[call->kind], call->path ? call->path : "-",
		      call->other ? call->other : "-", call->fd, call->flags, call->mode,
		      call->offset,
		      call->kind == SYS_SETATTR ? (size_t)call->values.st_size : call->size);
}

void call_fini(struct call *call)
{
	free(call->data);
	call->data = NULL;
	call->data_size = 0;
}
