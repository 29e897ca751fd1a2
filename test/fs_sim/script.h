/* SPDX-License-Identifier: Apache-2.0 */
/* What the scripted tests of etlmfs share. Each runs in a process of its own. */
#ifndef ETLM_TEST_FS_SIM_SCRIPT_H
#define ETLM_TEST_FS_SIM_SCRIPT_H

#include <errno.h>

#include "base/must.h"
#include "fs_sim/scenario.h"
#include "fs_sim/sys.h"
#include "support/suite.h"

extern struct rig *rig;
extern struct rig_node *a, *b, *c, *d;

/* Four nodes. Zeros are defaults. SIM_TRACE=1 prints all that happens. */
void script_start(uint64_t seed, uint64_t blocks, uint64_t quota_bytes);
/* Its tests end by freeing the rig. */
TCase *script_case(Suite *suite, const char *name);

/* Makes the file if need be. */
void open_file(struct rig_node *node, int fd, const char *path, int flags);
void write_text(struct rig_node *node, int fd, uint64_t offset, const char *text);
/* Opens, writes, syncs and closes. */
void put_file(struct rig_node *node, const char *path, const char *text);
/* Up to a window's worth, or the error's name. It lives as long as the rig. */
const char *read_text(struct rig_node *node, int fd);
const char *get_file(struct rig_node *node, const char *path);
/* Lists the root until the kernel has the name. */
void cache_name(struct rig_node *node, const char *name);
uint64_t inode_of(struct rig_node *node, const char *path);
struct fs_status status_of(const struct rig_node *node);

void add_promise_cases(Suite *suite);
void add_limit_cases(Suite *suite);
void add_damage_cases(Suite *suite);
void add_race_cases(Suite *suite);
void add_afterlife_cases(Suite *suite);

#endif
