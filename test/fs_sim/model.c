// SPDX-License-Identifier: Apache-2.0
/* Random calls on three nodes, one at a time, each of which must give what the reference gives. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "cluster/timeouts.h"
#include "fs_sim/scenario.h"
#include "fs_sim/sys.h"
#include "fs_sim/whim.h"
#include "sim/trace.h"

#define CALLS 300
#define FOLDER_TIMES_LAG_MS 1000
#define HOLD_UP_MS 200
#define REWATCH_MS 1500

struct model {
	struct rig *rig;
	struct reference reference;
	unsigned hold_up_odds;
	bool lossy;
};

enum memory { UNCACHED, CACHED, STALE };

/* What the node's kernel remembers of a path. */
static enum memory path_memory(const struct model *model, const struct rig_node *node,
			       const char *path)
{
	const struct ref_inode *inode = model->reference.root;
	const struct vnode *vnode = node->vfs.root;
	enum memory memory = CACHED;

	while (path && *path) {
		const size_t length = strcspn(path, "/");
		char *name = strndup(path, length);
		const struct dentry *dentry = dentry_find(vnode, name);
		const struct ref_item *item = ref_items_find(&inode->names, name);

		free(name);
		memory = dentry && dentry->until_ms > model->rig->now_ms ? CACHED : UNCACHED;
		if (memory == CACHED &&
		    (!item || item->inode->stat.st_ino != dentry->vnode->stat.st_ino))
			return STALE;
		vnode = item ? vnode_find(&node->vfs, item->inode->stat.st_ino) : NULL;
		if (!vnode)
			return UNCACHED;
		inode = item->inode;
		path += length + (path[length] == '/');
	}
	return memory;
}

static bool meets_stale_name(const struct model *model, const struct rig_node *node,
			     const struct call *call)
{
	return path_memory(model, node, call->path) == STALE ||
	       ((call->kind == SYS_LINK || call->kind == SYS_RENAME) &&
		path_memory(model, node, call->other) == STALE);
}

/* Lets the watches deliver. Unless one has been lost, that takes no time. */
static void model_catch_up(struct model *model)
{
	struct rig *rig = model->rig;
	const unsigned loss_odds = rig->loss_odds;

	TRACE("the watches catch up");
	rig->loss_odds = 0;
	for (unsigned i = 0; i < rig->node_count; i++)
		memset(rig->nodes[i].held_until_ms, 0, sizeof(rig->nodes[i].held_until_ms));
	rig_run(rig, model->lossy ? REWATCH_MS : 0);
	rig_settle(rig);
	rig->loss_odds = loss_odds;
	for (struct ref_inode *inode = model->reference.inodes; inode; inode = inode->next)
		inode->relinked = false;
}

static bool is_before(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static void check_time(const char *name, struct timespec seen, struct moment *expected)
{
	REQUIRE(!is_before(seen, expected->from) && !is_before(expected->to, seen),
		"%s is %jd.%09ld, and not from %jd.%09ld to %jd.%09ld", name, (intmax_t)seen.tv_sec,
		seen.tv_nsec, (intmax_t)expected->from.tv_sec, expected->from.tv_nsec,
		(intmax_t)expected->to.tv_sec, expected->to.tv_nsec);
	*expected = (struct moment){ seen, seen };
}

#define CHECK_FIELD(field)                                                                         \
	REQUIRE(seen->field == inode->stat.field, #field " of inode %ju is %ju, and not %ju",      \
		(uintmax_t)seen->st_ino, (uintmax_t)seen->field, (uintmax_t)inode->stat.field)

static void check_stat(const struct stat *seen, struct ref_inode *inode, bool links_may_lag,
		       uint64_t start_ms)
{
	const bool folder = S_ISDIR(inode->stat.st_mode);

	CHECK_FIELD(st_ino);
	CHECK_FIELD(st_mode);
	CHECK_FIELD(st_uid);
	CHECK_FIELD(st_gid);
	CHECK_FIELD(st_rdev);
	if (!folder)
		CHECK_FIELD(st_size);
	if (!links_may_lag)
		CHECK_FIELD(st_nlink);
	check_time("atime", seen->st_atim, &inode->atime);
	if (folder && inode->names_changed_ms &&
	    start_ms <= inode->names_changed_ms + FOLDER_TIMES_LAG_MS)
		return;
	check_time("mtime", seen->st_mtim, &inode->mtime);
	if (!links_may_lag)
		check_time("ctime", seen->st_ctim, &inode->ctime);
}

static void check_data(const struct call *call, const struct call *expected)
{
	size_t same = 0;

	REQUIRE(call->data_size == expected->data_size, "%s gives %zu bytes, and not %zu",
		call_names[call->kind], call->data_size, expected->data_size);
	for (const char *name = call->data; call->kind == SYS_LISTXATTR && same < call->data_size;
	     name = call->data + same) {
		REQUIRE(memmem(expected->data, expected->data_size, name, strlen(name) + 1),
			"xattr %s is listed", name);
		same += strlen(name) + 1;
	}
	if (same == call->data_size || !memcmp(call->data, expected->data, call->data_size))
		return;
	while (call->data[same] == expected->data[same])
		same++;
	sim_fail("%s differs at byte %zu: %#hhx, and not %#hhx", call_names[call->kind], same,
		 call->data[same], expected->data[same]);
}

static const char *error_text(int error)
{
	return error ? strerrorname_np(-error) : "0";
}

/* Opens, listings and changes of names are right at once; the rest once the watch has delivered. */
static void model_make_call(struct model *model, struct rig_node *node, struct call *call)
{
	if (!meets_stale_name(model, node, call)) {
		rig_call(node, call);
		return;
	}
	if (call->kind <= SYS_LIST && (rig_call(node, call), !call->refused))
		return;
	model_catch_up(model);
	REQUIRE(!meets_stale_name(model, node, call), "%c keeps a stale name", node->name);
	rig_call(node, call);
}

static void model_compare(struct model *model, struct rig_node *node, struct call call)
{
	struct reference *reference = &model->reference;
	const bool looks_up = call.path && path_memory(model, node, call.path) == UNCACHED;
	const uint64_t start_ms = model->rig->now_ms;
	struct call expected = call;
	struct ref_inode *subject;

	reference->now.from = rig_wall_clock(model->rig);
	model_make_call(model, node, &call);
	reference->now.to = rig_wall_clock(model->rig);
	reference->now_ms = model->rig->now_ms;
	reference_run(reference, node - model->rig->nodes, &expected);
	REQUIRE(call.error == expected.error, "%s gives %s, and not %s", call_names[call.kind],
		error_text(call.error), error_text(expected.error));

	subject = call.error ? NULL : reference->subject;
	if (subject && !subject->stat.st_ino) {
		for (const struct ref_inode *other = reference->inodes; other; other = other->next)
			REQUIRE(other->stat.st_ino != call.stat.st_ino,
				"an inode's number is used twice");
		subject->stat.st_ino = call.stat.st_ino;
		check_stat(&call.stat, subject, false, start_ms);
	} else if (subject && call.kind == SYS_OPEN) {
		REQUIRE(call.stat.st_ino == subject->stat.st_ino, "the wrong file is opened");
	} else if (subject && call.kind == SYS_STAT) {
		check_stat(&call.stat, subject, subject->relinked && !looks_up, start_ms);
	}
	if (!call.error)
		check_data(&call, &expected);
	call_fini(&call);
	call_fini(&expected);
}

static void model_close_files(struct model *model, struct rig_node *node)
{
	for (int fd = 0; fd < SIM_FDS; fd++)
		if (node->vfs.files[fd].vnode)
			model_compare(model, node, (struct call){ SYS_CLOSE, .fd = fd });
}

static void model_remount(struct model *model, struct rig_node *node)
{
	const uint64_t limit_ms = model->rig->now_ms + RIG_PATIENCE_MS;

	model_close_files(model, node);
	node_unmount(node);
	node_start(node);
	while (!node_is_mounted(node)) {
		REQUIRE(model->rig->now_ms < limit_ms, "%c does not mount again", node->name);
		rig_advance(model->rig, NEVER_MS);
	}
}

/* None of this may show in any result. */
static void model_disturb(struct model *model, struct rig_node *node)
{
	static const enum lane lanes[] = { LANE_NEWS, LANE_NEWS, LANE_DISK, LANE_DROPS };

	if (sim_one_in(model->hold_up_odds))
		node_hold_up(node, lanes[sim_below(ARRAY_SIZE(lanes))], sim_below(HOLD_UP_MS));
	if (sim_one_in(25))
		rig_run(model->rig, sim_below(sim_one_in(3) ? 3000 : 200));
	if (sim_one_in(40))
		vfs_shrink(&node->vfs, 1 + sim_below(4));
	if (model->lossy && sim_one_in(20))
		memory_etcd_compact(model->rig->etcd);
	if (sim_one_in(400))
		model_remount(model, node);
	for (unsigned steps = sim_below(1 << sim_below(7)); steps && rig_step(model->rig);)
		steps--;
}

static void model_compare_file(struct model *model, struct rig_node *node, const char *path,
			       const struct ref_inode *inode)
{
	model_compare(model, node, (struct call){ SYS_OPEN, .path = path });
	for (uint64_t offset = pages_next(&inode->pages, 0); offset != UINT64_MAX;
	     offset = pages_next(&inode->pages, offset + FS_WINDOW_BYTES))
		model_compare(model, node,
			      (struct call){ SYS_READ, .offset = offset, .size = FS_WINDOW_BYTES });
	model_compare(model, node, (struct call){ .kind = SYS_CLOSE });
}

static void model_compare_tree(struct model *model, struct rig_node *node, const char *path,
			       const struct ref_inode *inode)
{
	model_compare(model, node, (struct call){ SYS_STAT, .path = path });
	model_compare(model, node, (struct call){ SYS_LISTXATTR, .path = path });
	if (S_ISREG(inode->stat.st_mode))
		model_compare_file(model, node, path, inode);
	else
		model_compare(
			model, node,
			(struct call){ inode->target ? SYS_READLINK : SYS_LIST, .path = path });
	for (size_t i = 0; i < inode->names.count; i++)
		model_compare_tree(model, node,
				   arena_printf(model->rig->arena, "%s%s%s", path,
						path[0] ? "/" : "", inode->names.list[i].name),
				   inode->names.list[i].inode);
}

void model_run(struct rig *rig, bool lossy)
{
	struct model model = { rig, .lossy = lossy };
	const struct taste taste = taste_choose();
	const unsigned switch_odds = 1 + sim_below(8);
	struct rig_node *node = rig->nodes;

	model.hold_up_odds = 1 << sim_below(5);
	reference_init(&model.reference, (struct moment){ .to = rig_wall_clock(rig) });
	rig->loss_odds = lossy ? 15 << sim_below(4) : 0;
	for (unsigned calls = 0; calls < CALLS; calls++) {
		struct arena *arena = arena_new();

		if (sim_one_in(switch_odds))
			node = &rig->nodes[sim_below(rig->node_count)];
		model_compare(&model, node,
			      whim_call(&taste, &model.reference, node - rig->nodes, arena));
		model_disturb(&model, &rig->nodes[sim_below(rig->node_count)]);
		arena_free(arena);
	}
	rig->loss_odds = 0;
	for (unsigned i = 0; i < rig->node_count; i++)
		model_close_files(&model, &rig->nodes[i]);
	/* A session whose start or end was lost has to run out. */
	if (lossy || sim_one_in(2))
		rig_run(rig, LEASE_TTL_S * 1000 + 1);
	model_compare_tree(&model, &rig->nodes[sim_below(rig->node_count)], "",
			   model.reference.root);
	reference_fini(&model.reference);
}
