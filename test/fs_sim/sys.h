/* SPDX-License-Identifier: Apache-2.0 */
/* Short ways to make the common calls. */
#ifndef ETLM_TEST_FS_SIM_SYS_H
#define ETLM_TEST_FS_SIM_SYS_H

#include <fcntl.h>

#include "fs_sim/rig.h"

/* Takes the fields of a call that gives no data, and yields its error. */
#define SYS(node, ...) rig_call(node, &(struct call){ __VA_ARGS__ })
/* The same for a call that must succeed. */
#define MUST(node, ...) sys_must(node, &(struct call){ __VA_ARGS__ })

struct call *sys_must(struct rig_node *node, struct call *call);

#endif
