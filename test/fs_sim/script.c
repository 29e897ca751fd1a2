// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/script.h"

#include <stdlib.h>

#include "sim/trace.h"

#define DEFAULT_BLOCKS (16 * FS_SEGMENT_BLOCKS)
#define OWN_FD (SIM_FDS - 1)

struct rig *rig;
struct rig_node *a, *b, *c, *d;

void script_start(uint64_t seed, uint64_t blocks, uint64_t quota_bytes)
{
	sim_tracing = getenv("SIM_TRACE");
	sim_seed(seed);
	rig = rig_new(&(struct rig_plan){ RIG_NODES, blocks ? blocks : DEFAULT_BLOCKS,
					  .quota_bytes = quota_bytes });
	a = rig->nodes;
	b = a + 1;
	c = a + 2;
	d = a + 3;
}

static void script_end(void)
{
	rig_free(rig);
}

TCase *script_case(Suite *suite, const char *name)
{
	TCase *tests = tcase_create(name);

	tcase_add_checked_fixture(tests, NULL, script_end);
	suite_add_tcase(suite, tests);
	return tests;
}

void open_file(struct rig_node *node, int fd, const char *path, int flags)
{
	MUST(node, SYS_OPEN, .path = path, .fd = fd, .flags = O_RDWR | O_CREAT | flags,
	     .mode = 0644);
}

void write_text(struct rig_node *node, int fd, uint64_t offset, const char *text)
{
	MUST(node, SYS_WRITE, .fd = fd, .offset = offset, .bytes = text, .size = strlen(text));
}

void put_file(struct rig_node *node, const char *path, const char *text)
{
	open_file(node, OWN_FD, path, O_TRUNC);
	write_text(node, OWN_FD, 0, text);
	MUST(node, SYS_FSYNC, .fd = OWN_FD);
	MUST(node, SYS_CLOSE, .fd = OWN_FD);
}

const char *read_text(struct rig_node *node, int fd)
{
	struct call call = { SYS_READ, .fd = fd, .size = FS_WINDOW_BYTES };
	const char *text = rig_call(node, &call)
				   ? strerrorname_np(-call.error)
				   : arena_printf(rig->arena, "%s", call.data ? call.data : "");

	call_fini(&call);
	return text;
}

const char *get_file(struct rig_node *node, const char *path)
{
	int error = SYS(node, SYS_OPEN, .path = path, .fd = OWN_FD);
	const char *text;

	if (error)
		return strerrorname_np(-error);
	text = read_text(node, OWN_FD);
	MUST(node, SYS_CLOSE, .fd = OWN_FD);
	return text;
}

void cache_name(struct rig_node *node, const char *name)
{
	const struct dentry *dentry;

	do {
		call_fini(MUST(node, SYS_LIST, .path = ""));
		dentry = dentry_find(node->vfs.root, name);
	} while (!dentry || dentry->until_ms <= rig->now_ms);
}

uint64_t inode_of(struct rig_node *node, const char *path)
{
	return MUST(node, SYS_STAT, .path = path)->stat.st_ino;
}

struct fs_status status_of(const struct rig_node *node)
{
	return fs_status(node->vfs.fs);
}
