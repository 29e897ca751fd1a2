/* SPDX-License-Identifier: Apache-2.0 */
/* A test's folder, with a configuration in it, and the built programs run as a user would. */
#ifndef ETLM_TEST_CLI_WORKSPACE_H
#define ETLM_TEST_CLI_WORKSPACE_H

#include <string.h>

#include "base/arena.h"
#include "base/must.h"
#include "support/suite.h"

#define UUID "0b5e7c1a-93d4-4f6e-8a21-5c7d9e0f1a2b"
#define FORMAT_KEY "/etlm/c/format"
#define FORMAT_VALUE "version=1 uuid=" UUID
#define HOME "/etlm/c/ls/home/"
#define CENSUS "/etlm/c/node/"
#define MEMBER_VALUE(boot) "boot=" boot " machine= version=0.1.0"
#define SLOT_VALUE(node, boot)                                                                     \
	"node=" node " boot=" boot " machine=m-" node                                              \
	" generation=1 joined=1 key=0000000000000000 plug= instance= watchdog_ms=0"
#define HISTORY_KEY "/etlm/c/history/0000000000000001"
#define HISTORY_VALUE                                                                              \
	"node=n3 boot=b3 volume=www fencer=n2 cause=absence method=reservation proof=disk "        \
	"time=1700000000 took_ms=240"
/* So that no test depends on the machine's speed. */
#define PATIENTLY "--timeout=1min"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define assert_lacks(text, part)                                                                   \
	ck_assert_msg(!strstr(text, part), "\"%s\" in:\n%.3000s", part, text)
#define assert_contains(text, part)                                                                \
	ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.3000s", part, text)

struct workspace {
	struct arena *arena;
	const char *folder, *config_path;
	const char *socket_path; /* two folders down, which do not exist at first */
	void (*meanwhile)(void); /* called again and again while a program runs */
};

extern struct workspace workspace;

void workspace_setup(void);
void workspace_teardown(void);
/* A group whose tests each get a new workspace. @teardown ends with workspace_teardown(). */
TCase *workspace_add_group(Suite *suite, const char *name, void (*teardown)(void));

/* Makes the folders that lead to the file. */
void workspace_write(const char *path, const char *text);
/* For node "n1" of cluster "c". */
void workspace_configure(const char *endpoints, unsigned timeout_ms);

struct outcome {
	int exit_code;
	const char *out, *err;
};

/* @argv starts with the name of a built program. Its output must be printable lines. */
struct outcome workspace_run(const char *const *argv);

/* Compact and with ' for ", to be legible in a C string. */
const char *workspace_compact(const char *json);

#define ETLM(...) workspace_run(WORDS("etlm", "--config", workspace.config_path, __VA_ARGS__))

#endif
