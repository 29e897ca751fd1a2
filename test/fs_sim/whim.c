// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/whim.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/must.h"
#include "sim/trace.h"

#define FDS 4
#define PICK(...)                                                                                  \
	((const int[]){ __VA_ARGS__ })[sim_below(sizeof((int[]){ __VA_ARGS__ }) / sizeof(int))]

struct whim {
	const struct taste *taste;
	const struct reference *reference;
	struct arena *arena;
	struct call call;
};

struct taste taste_choose(void)
{
	struct taste taste = { .names = 3 + sim_below(10) };

	taste.data_percent = 10 + sim_below(80);
	taste.spots[1] = sim_one_in(2) ? FS_SEGMENT_BYTES : 2 * FS_WINDOW_BYTES;
	taste.spots[2] = sim_one_in(8) ? FS_MAX_FILE_BYTES
				       : FS_SEGMENT_BYTES << sim_below(2) * sim_below(20);
	return taste;
}

static const char *repeated(struct arena *arena, int byte, size_t count)
{
	return memset(arena_alloc(arena, count + 1), byte, count);
}

static const char *whim_name(const struct whim *whim)
{
	static const char *const names[] = { "a",	   "b",	  "a0", "a b",	"%61",
					     "\xff\x01\n", "...", "a.", "attr", "-\"\\" };
	unsigned index = sim_below(whim->taste->names);

	if (index < ARRAY_SIZE(names))
		return names[index];
	return repeated(whim->arena, index % 2 ? 'x' : 0xe9, FS_MAX_NAME_BYTES + sim_one_in(8));
}

/* With @fresh the last name is any at all; else it mostly exists, and is of @type if it can be. */
static const char *whim_path(const struct whim *whim, bool fresh, uint32_t type)
{
	const struct ref_inode *inode = whim->reference->root;
	const char *path = "";

	for (unsigned depth = 0;; depth++) {
		const struct ref_item *item = NULL;
		const char *name;

		for (unsigned tries = 3; inode->names.count && tries--;) {
			item = &inode->names.list[sim_below(inode->names.count)];
			if ((item->inode->stat.st_mode & S_IFMT) == (fresh ? S_IFDIR : type))
				break;
		}
		if (item && (fresh ? sim_one_in(2) ||
					     (!S_ISDIR(item->inode->stat.st_mode) && !sim_one_in(8))
				   : sim_one_in(20)))
			item = NULL;
		name = item ? item->name : whim_name(whim);
		path = arena_printf(whim->arena, "%s%s%s", path, depth ? "/" : "", name);
		if (!item || depth == 4)
			return path;
		inode = item->inode;
		if (!fresh && (!inode->names.count || sim_one_in(type == S_IFREG ? 20 : 2)))
			return path;
	}
}

static uint64_t whim_offset(const struct whim *whim)
{
	const uint64_t spot = whim->taste->spots[sim_below(ARRAY_SIZE(whim->taste->spots))];
	const uint64_t unit = PICK(FS_BLOCK_BYTES, FS_BLOCK_BYTES, FS_WINDOW_BYTES);
	uint64_t offset = (spot ? spot - 2 * unit : 0) + unit * sim_below(4);

	if (sim_one_in(3))
		return offset + sim_below(unit);
	return offset && sim_one_in(4) ? offset - 1 : offset + sim_one_in(4);
}

static size_t whim_size(void)
{
	const unsigned unit =
		PICK(16, FS_BLOCK_BYTES, FS_BLOCK_BYTES, FS_BLOCK_BYTES, FS_WINDOW_BYTES);

	if (sim_one_in(100))
		return FS_MAX_IO_BYTES;
	return sim_one_in(2) ? unit * (1 + sim_below(3)) : 1 + sim_below(3 * unit);
}

static void whim_fill(struct whim *whim, size_t size)
{
	uint64_t *words = arena_alloc(whim->arena, size + sizeof(*words)),
		 word = sim_below(1U << 31);

	for (size_t i = 0; i <= size / sizeof(*words); i++)
		words[i] = word = word * 6364136223846793005 + 1;
	whim->call.bytes = words;
	whim->call.size = size;
}

static struct timespec whim_time(void)
{
	time_t seconds = (time_t)sim_below(1U << 31) * PICK(1, 1, -1, 0, 1 << 30);

	return (struct timespec){ seconds, sim_one_in(3) ? UTIME_NOW : sim_below(1000000000) };
}

static void whim_setattr(struct whim *whim, int which)
{
	struct stat *values = &whim->call.values;

	whim->call.kind = SYS_SETATTR;
	whim->call.flags = which;
	/* The model checks no permissions. */
	if (which != FS_SET_SIZE)
		whim->call.caller.uid = 0;
	values->st_mode = sim_below(ALLPERMS + 1);
	values->st_uid = PICK(0, 7, -2);
	values->st_gid = PICK(0, 8, -2);
	values->st_size = sim_one_in(5) ? 0 : (off_t)whim_offset(whim);
	values->st_atim = whim_time();
	values->st_mtim = whim_time();
}

static void whim_on_inode(struct whim *whim)
{
	struct call *call = &whim->call;

	call->kind = PICK(SYS_STAT, SYS_STAT, SYS_STAT, SYS_STAT, SYS_STAT, SYS_SETATTR,
			  SYS_SETATTR, SYS_GETXATTR, SYS_LISTXATTR, SYS_SETXATTR, SYS_SETXATTR,
			  SYS_REMOVEXATTR, SYS_FSYNC);
	call->other = arena_printf(whim->arena, "user.%.250s", whim_name(whim));
	if (call->kind == SYS_SETATTR)
		whim_setattr(whim,
			     sim_one_in(4) ? FS_SET_SIZE : (1 + sim_below(63)) & ~FS_SET_SIZE);
	if (call->kind == SYS_SETATTR && !call->flags)
		call->flags = FS_SET_MODE;
	if (call->kind == SYS_SETXATTR) {
		call->flags = PICK(0, 0, XATTR_CREATE, XATTR_REPLACE);
		whim_fill(whim, sim_one_in(4) ? 0 : sim_below(300));
	}
}

static void whim_on_file(struct whim *whim, const struct ref_file *file)
{
	struct call *call = &whim->call;
	const uint64_t size = file->inode->stat.st_size;

	call->offset = size && sim_one_in(5) ? size - 1 - sim_below(1 << sim_below(14)) % size
					     : whim_offset(whim);
	call->size = whim_size();
	switch (sim_below(12)) {
	case 0:
		call->kind = SYS_CLOSE;
		break;
	case 1:
		whim_on_inode(whim);
		break;
	case 2:
		whim_setattr(whim, FS_SET_SIZE);
		break;
	case 3:
		call->kind = SYS_FALLOCATE;
		call->flags =
			PICK(0, FALLOC_FL_KEEP_SIZE, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE,
			     FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE);
		if (call->flags & FALLOC_FL_PUNCH_HOLE && sim_one_in(4))
			call->size = FS_SEGMENT_BYTES << sim_below(4);
		break;
	case 4 ... 7:
		call->kind = SYS_WRITE;
		whim_fill(whim, call->size);
		break;
	default:
		call->kind = SYS_READ;
	}
}

static void whim_open(struct whim *whim)
{
	struct call *call = &whim->call;

	call->kind = SYS_OPEN;
	call->flags = PICK(O_RDWR, O_RDWR, O_RDWR, O_RDWR, O_RDWR | O_DIRECT, O_RDWR | O_APPEND,
			   O_WRONLY, O_RDONLY);
	call->flags |= PICK(0, 0, 0, 0, O_CREAT, O_CREAT | O_EXCL);
	if (call->flags & O_ACCMODE && sim_one_in(10))
		call->flags |= O_TRUNC;
	call->path = whim_path(whim, call->flags & O_CREAT && !sim_one_in(3), S_IFREG);
}

static void whim_on_names(struct whim *whim)
{
	struct call *call = &whim->call;

	call->kind = PICK(SYS_MAKE, SYS_MAKE, SYS_MAKE, SYS_SYMLINK, SYS_LINK, SYS_LINK, SYS_UNLINK,
			  SYS_UNLINK, SYS_RMDIR, SYS_RENAME, SYS_RENAME, SYS_RENAME, SYS_RENAME,
			  SYS_LIST, SYS_LIST, SYS_READLINK);
	switch (call->kind) {
	case SYS_MAKE:
		call->mode |= sim_one_in(3) ? PICK(S_IFREG, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK)
					    : S_IFDIR;
		call->rdev = S_ISCHR(call->mode) || S_ISBLK(call->mode) ? sim_below(1U << 31) : 0;
		call->path = whim_path(whim, true, 0);
		break;
	case SYS_SYMLINK:
		call->path = whim_path(whim, true, 0);
		call->other = sim_one_in(10) ? repeated(whim->arena, 0x80, 4095)
					     : whim_path(whim, true, 0);
		break;
	case SYS_RENAME:
		call->flags = PICK(0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE);
		call->path = whim_path(whim, false, sim_one_in(2) ? S_IFDIR : S_IFREG);
		call->other = whim_path(whim, call->flags != RENAME_EXCHANGE && sim_one_in(2),
					sim_one_in(2) ? S_IFDIR : S_IFREG);
		break;
	case SYS_LINK:
	case SYS_UNLINK:
		call->path = whim_path(whim, false, S_IFREG);
		call->other = whim_path(whim, true, 0);
		break;
	default:
		call->path = whim_path(whim, false, call->kind == SYS_READLINK ? S_IFLNK : S_IFDIR);
		if (call->kind == SYS_LIST && sim_one_in(3))
			call->path = "";
	}
}

struct call whim_call(const struct taste *taste, const struct reference *reference, unsigned node,
		      struct arena *arena)
{
	struct whim whim = { taste, reference, .arena = arena };
	const struct ref_file *file;
	const uint32_t user = sim_below(3);

	whim.call.caller = (struct fs_caller){ 1 + user, user, 10 + user };
	whim.call.mode = sim_below(ALLPERMS + 1);
	whim.call.fd = (int)sim_below(FDS);
	file = &reference->files[node][whim.call.fd];
	if (sim_one_in(100)) {
		whim.call.kind = PICK(SYS_SYNC, SYS_STATFS);
	} else if (sim_below(100) < taste->data_percent) {
		if (file->inode)
			whim_on_file(&whim, file);
		else
			whim_open(&whim);
	} else if (sim_one_in(3)) {
		whim_on_inode(&whim);
		whim.call.path =
			sim_one_in(10) ? ""
				       : whim_path(&whim, false, sim_one_in(2) ? S_IFDIR : S_IFREG);
	} else {
		whim_on_names(&whim);
	}
	/* The model knows no sticky folders. */
	if (whim.call.kind == SYS_UNLINK || whim.call.kind == SYS_RMDIR ||
	    whim.call.kind == SYS_RENAME)
		whim.call.caller.uid = 0;
	return whim.call;
}
