// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/sys.h"

#include "sim/trace.h"

struct call *sys_must(struct rig_node *node, struct call *call)
{
	REQUIRE(!rig_call(node, call), "%s %s on %c gives %s; the last error logged: %s",
		call_names[call->kind], call->path ? call->path : "", node->name,
		strerrorname_np(-call->error), node->rig->last_error);
	return call;
}
