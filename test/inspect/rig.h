/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Lets the workspace's own file system pass for the volume "home" of cluster "c", so that real
 * processes can lock real files on it. Only GFS2's dump of glocks is made up.
 */
#ifndef ETLM_TEST_INSPECT_RIG_H
#define ETLM_TEST_INSPECT_RIG_H

#include <fcntl.h>

#include "cli/workspace.h"
#include "inspect/evidence.h"

#define TEXT(...) arena_printf(workspace.arena, __VA_ARGS__)
#define assert_lacks(text, part)                                                                   \
	ck_assert_msg(!strstr(text, part), "\"%s\" in:\n%.3000s", part, text)

void add_dump_cases(TCase *tcase);
void add_gather_cases(TCase *tcase);
void add_chain_cases(TCase *tcase);
void add_contention_cases(TCase *tcase);
void add_command_cases(TCase *tcase);
void add_why_cases(TCase *tcase);

/* Returns the root for a scene: a folder @name in the workspace. @glocks may be NULL for none. */
const char *rig_mount(const char *name, const char *glocks);
/* The same, with the volume on @device. */
const char *rig_mount_device(const char *name, dev_t device, const char *glocks);
/* Creates it in the workspace. */
uint64_t rig_make_file(const char *name);

/* A process that runs @work and then sleeps, until the test ends. It has this @name. */
pid_t rig_spawn(const char *name, void (*work)(void));
/* Returns once it sleeps in that system call. */
void rig_await_call(pid_t pid, long call);
void rig_teardown(void);

/* For a spawned process. They return the open file. A @length of 0 reaches to the end. */
int rig_flock(const char *name, int operation);
int rig_fcntl(const char *name, int command, short type, off_t start, off_t length);

/* Compact and with ' for ", to be legible in a C string. Releases @json. */
const char *rig_flatten(json_t *json);
/* A line such as "inode/17 holds EX pid=640" for each use. */
const char *rig_list(const struct evidence *evidence);

#endif
