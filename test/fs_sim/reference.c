// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/reference.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/xattr.h>

#include "base/must.h"

/* Where a path ends. */
struct place {
	struct ref_inode *folder, *inode;
	char name[2 * FS_MAX_NAME_BYTES];
};

struct ref_item *ref_items_find(const struct ref_items *items, const char *name)
{
	for (size_t i = 0; i < items->count; i++)
		if (!strcmp(items->list[i].name, name))
			return &items->list[i];
	return NULL;
}

static struct ref_item *items_get(struct ref_items *items, const char *name)
{
	struct ref_item *item = ref_items_find(items, name);

	if (!item) {
		item = APPEND(items->list, items->count);
		item->name = strdup(name);
	}
	return item;
}

static void items_remove(struct ref_items *items, struct ref_item *item)
{
	free(item->name);
	free(item->value);
	*item = items->list[--items->count];
}

static void items_fini(struct ref_items *items)
{
	while (items->count)
		items_remove(items, items->list + items->count - 1);
	free(items->list);
}

static struct ref_inode *inode_new(struct reference *reference, uint32_t mode)
{
	struct ref_inode *inode = must_calloc(1, sizeof(*inode));

	inode->stat.st_mode = mode;
	inode->atime = inode->mtime = inode->ctime = reference->now;
	inode->next = reference->inodes;
	return reference->inodes = inode;
}

void reference_init(struct reference *reference, struct moment made)
{
	*reference = (struct reference){ .now = made };
	reference->root = inode_new(reference, S_IFDIR | 0755);
	reference->root->stat.st_ino = FS_ROOT;
	reference->root->stat.st_nlink = 1;
}

void reference_fini(struct reference *reference)
{
	while (reference->inodes) {
		struct ref_inode *inode = reference->inodes;

		reference->inodes = inode->next;
		items_fini(&inode->names);
		items_fini(&inode->xattrs);
		pages_clear(&inode->pages);
		free(inode->target);
		free(inode);
	}
}

static bool is_folder(const struct ref_inode *inode)
{
	return S_ISDIR(inode->stat.st_mode);
}

static int place_look(struct place *place)
{
	const struct ref_item *item = ref_items_find(&place->folder->names, place->name);

	place->inode = item ? item->inode : NULL;
	return strlen(place->name) > FS_MAX_NAME_BYTES ? -ENAMETOOLONG : 0;
}

static int find_folder(const struct reference *reference, const char *path, struct place *place)
{
	*place = (struct place){ .inode = reference->root };
	for (;;) {
		size_t length = strcspn(path, "/");
		int error;

		if (!place->inode || !is_folder(place->inode))
			return place->inode ? -ENOTDIR : -ENOENT;
		place->folder = place->inode;
		snprintf(place->name, sizeof(place->name), "%.*s", (int)length, path);
		error = place_look(place);
		if (!path[length])
			return 0;
		if (error)
			return error;
		path += length + 1;
	}
}

static int find_place(const struct reference *reference, const char *path, struct place *place)
{
	int error = find_folder(reference, path, place);

	return error ? error : place_look(place);
}

static int find_inode(const struct reference *reference, const char *path, struct place *place)
{
	int error = find_place(reference, path, place);

	if (!path[0])
		place->inode = reference->root;
	return error || place->inode ? error : -ENOENT;
}

static void inode_modify(const struct reference *reference, struct ref_inode *inode)
{
	inode->mtime = inode->ctime = reference->now;
}

/* With a NULL @inode the name goes. POSIX leaves it open whether a rename changes ctime. */
static void place_set(const struct reference *reference, const struct place *place,
		      struct ref_inode *inode)
{
	struct ref_item *item = items_get(&place->folder->names, place->name);

	if (item->inode) {
		item->inode->stat.st_nlink--;
		item->inode->relinked = true;
		item->inode->ctime.to = reference->now.to;
	}
	item->inode = inode;
	if (inode) {
		inode->stat.st_nlink++;
		inode->parent = place->folder;
	} else {
		items_remove(&place->folder->names, item);
	}
	inode_modify(reference, place->folder);
	place->folder->names_changed_ms = reference->now_ms;
}

static void place_make(struct reference *reference, struct place *place, const struct call *call,
		       uint32_t mode)
{
	const struct stat *folder = &place->folder->stat;
	struct ref_inode *inode = inode_new(reference, mode);

	inode->stat.st_uid = call->caller.uid;
	inode->stat.st_gid = folder->st_mode & S_ISGID ? folder->st_gid : call->caller.gid;
	if (S_ISDIR(mode))
		inode->stat.st_mode |= folder->st_mode & S_ISGID;
	inode->stat.st_rdev = call->rdev;
	place_set(reference, place, inode);
	reference->subject = place->inode = inode;
}

static int run_make(struct reference *reference, const struct call *call)
{
	struct place place;
	int error = find_place(reference, call->path, &place);

	if (error || place.inode)
		return error ? error : -EEXIST;
	place_make(reference, &place, call, call->kind == SYS_MAKE ? call->mode : S_IFLNK | 0777);
	if (call->kind == SYS_SYMLINK) {
		place.inode->target = strdup(call->other);
		place.inode->stat.st_size = (off_t)strlen(call->other);
	}
	return 0;
}

static int run_link(struct reference *reference, const struct call *call)
{
	struct place from, to;
	int error = find_inode(reference, call->path, &from);

	if (!error)
		error = find_place(reference, call->other, &to);
	if (error || to.inode)
		return error ? error : -EEXIST;
	if (is_folder(from.inode))
		return -EPERM;
	place_set(reference, &to, from.inode);
	from.inode->ctime = reference->now;
	from.inode->relinked = true;
	reference->subject = from.inode;
	return 0;
}

static int refusal_to_remove(const struct ref_inode *inode, bool folder)
{
	if (is_folder(inode) != folder)
		return folder ? -ENOTDIR : -EISDIR;
	return inode->names.count ? -ENOTEMPTY : 0;
}

static int run_remove(struct reference *reference, const struct call *call)
{
	struct place place;
	int error = find_inode(reference, call->path, &place);

	if (!error)
		error = refusal_to_remove(place.inode, call->kind == SYS_RMDIR);
	if (error)
		return error;
	place_set(reference, &place, NULL);
	if (place.inode->stat.st_nlink)
		place.inode->ctime = reference->now;
	return 0;
}

static bool is_within(const struct ref_inode *folder, const struct ref_inode *ancestor)
{
	while (folder && folder != ancestor)
		folder = folder->parent;
	return folder;
}

static int run_rename(struct reference *reference, const struct call *call)
{
	const bool exchange = call->flags == RENAME_EXCHANGE;
	struct place from, to;
	int error = find_folder(reference, call->path, &from);

	if (!error)
		error = find_folder(reference, call->other, &to);
	if (!error)
		error = place_look(&from);
	if (!error)
		error = from.inode ? place_look(&to) : -ENOENT;
	if (error || (exchange && !to.inode))
		return error ? error : -ENOENT;
	if (call->flags == RENAME_NOREPLACE && to.inode)
		return -EEXIST;
	if (is_within(to.folder, from.inode))
		return -EINVAL;
	if (is_within(from.folder, to.inode))
		return exchange ? -EINVAL : -ENOTEMPTY;
	if (from.inode == to.inode)
		return 0;
	error = to.inode && !exchange ? refusal_to_remove(to.inode, is_folder(from.inode)) : 0;
	if (error)
		return error;
	place_set(reference, &to, from.inode);
	place_set(reference, &from, exchange ? to.inode : NULL);
	return 0;
}

static void inode_drop_set_id(const struct reference *reference, struct ref_inode *inode,
			      const struct call *call)
{
	const mode_t bits = S_ISUID | (inode->stat.st_mode & S_IXGRP ? S_ISGID : 0);

	if (!call->caller.uid || call->kind == SYS_STORE || !(inode->stat.st_mode & bits))
		return;
	inode->stat.st_mode &= ~bits;
	inode->ctime = reference->now;
}

static void inode_resize(const struct reference *reference, struct ref_inode *inode,
			 const struct call *call, off_t size)
{
	inode_drop_set_id(reference, inode, call);
	pages_punch(&inode->pages, size, UINT64_MAX);
	inode->stat.st_size = size;
	inode_modify(reference, inode);
}

static int run_open(struct reference *reference, struct ref_file *file, const struct call *call)
{
	struct place place;
	int error =
		(call->flags & O_CREAT ? find_place : find_inode)(reference, call->path, &place);

	if (error)
		return error;
	if (!place.inode)
		place_make(reference, &place, call, S_IFREG | call->mode);
	else if (call->flags & O_EXCL)
		return -EEXIST;
	else if (!S_ISREG(place.inode->stat.st_mode))
		return is_folder(place.inode) ? -EISDIR : -ENXIO;
	else if (call->flags & O_TRUNC)
		inode_resize(reference, place.inode, call, 0);
	*file = (struct ref_file){ place.inode, call->flags };
	reference->subject = place.inode;
	return 0;
}

static int run_list(const struct ref_inode *folder, struct call *call)
{
	for (size_t i = 0; i < folder->names.count; i++) {
		const struct ref_item *item = &folder->names.list[i];
		struct call_entry *entry = call_add_data(call, NULL, sizeof(*entry));

		snprintf(entry->name, sizeof(entry->name), "%s", item->name);
		entry->inode = item->inode->stat.st_ino;
		entry->type = item->inode->stat.st_mode & S_IFMT;
	}
	call_sort_entries(call);
	return is_folder(folder) ? 0 : -ENOTDIR;
}

static struct moment moment_of(const struct reference *reference, struct timespec time)
{
	return time.tv_nsec == UTIME_NOW ? reference->now : (struct moment){ time, time };
}

static int run_setattr(const struct reference *reference, struct ref_inode *inode,
		       const struct call *call)
{
	const struct stat *values = &call->values;

	if (call->flags & FS_SET_SIZE) {
		if (!S_ISREG(inode->stat.st_mode))
			return is_folder(inode) ? -EISDIR : -EINVAL;
		if ((uint64_t)values->st_size > FS_MAX_FILE_BYTES)
			return -EFBIG;
		inode_resize(reference, inode, call, values->st_size);
	}
	if (call->flags & FS_SET_MODE)
		inode->stat.st_mode = (inode->stat.st_mode & S_IFMT) | (values->st_mode & ALLPERMS);
	if (call->flags & FS_SET_UID)
		inode->stat.st_uid = values->st_uid;
	if (call->flags & FS_SET_GID)
		inode->stat.st_gid = values->st_gid;
	if (call->flags & FS_SET_ATIME)
		inode->atime = moment_of(reference, values->st_atim);
	if (call->flags & FS_SET_MTIME)
		inode->mtime = moment_of(reference, values->st_mtim);
	inode->ctime = reference->now;
	return 0;
}

static int run_xattr(const struct reference *reference, struct ref_inode *inode, struct call *call)
{
	struct ref_item *item = ref_items_find(&inode->xattrs, call->other);

	if (!item && (call->kind != SYS_SETXATTR || call->flags == XATTR_REPLACE))
		return -ENODATA;
	if (call->kind == SYS_GETXATTR) {
		call_add_data(call, item->value, item->size);
		return 0;
	}
	if (call->kind == SYS_SETXATTR && item && call->flags == XATTR_CREATE)
		return -EEXIST;
	if (item)
		items_remove(&inode->xattrs, item);
	if (call->kind == SYS_SETXATTR) {
		item = items_get(&inode->xattrs, call->other);
		item->value = memcpy(must_calloc(1, call->size + 1), call->bytes, call->size);
		item->size = call->size;
	}
	inode->ctime = reference->now;
	return 0;
}

static int run_on_inode(struct reference *reference, struct ref_inode *inode, struct call *call)
{
	reference->subject = inode;
	switch (call->kind) {
	case SYS_LIST:
		return run_list(inode, call);
	case SYS_READLINK:
		if (inode->target)
			call_add_data(call, inode->target, strlen(inode->target));
		return inode->target ? 0 : -EINVAL;
	case SYS_SETATTR:
		return run_setattr(reference, inode, call);
	case SYS_LISTXATTR:
		for (size_t i = 0; i < inode->xattrs.count; i++)
			call_add_data(call, inode->xattrs.list[i].name,
				      strlen(inode->xattrs.list[i].name) + 1);
		return 0;
	case SYS_GETXATTR:
	case SYS_SETXATTR:
	case SYS_REMOVEXATTR:
		return run_xattr(reference, inode, call);
	default:
		return 0;
	}
}

static int run_change_data(const struct reference *reference, const struct ref_file *file,
			   const struct call *call)
{
	struct ref_inode *inode = file->inode;
	const bool writes = call->kind != SYS_FALLOCATE;
	const uint64_t size = inode->stat.st_size;
	const uint64_t offset = writes && file->flags & O_APPEND ? size : call->offset;
	const uint64_t end = offset + call->size;

	if ((file->flags & O_ACCMODE) == O_RDONLY)
		return -EBADF;
	if (end > FS_MAX_FILE_BYTES)
		return -EFBIG;
	inode_drop_set_id(reference, inode, call);
	if (writes)
		pages_write(&inode->pages, offset, call->bytes, call->size);
	else if (call->flags & FALLOC_FL_PUNCH_HOLE)
		pages_punch(&inode->pages, offset, end);
	if (writes || !call->flags)
		inode->stat.st_size = (off_t)MAX(size, end);
	if (writes || call->flags & FALLOC_FL_PUNCH_HOLE || (!call->flags && end > size))
		inode_modify(reference, inode);
	return 0;
}

static int run_on_file(struct reference *reference, struct ref_file *file, struct call *call)
{
	uint64_t size;

	switch (call->kind) {
	case SYS_READ:
		size = file->inode->stat.st_size;
		size = call->offset < size ? MIN(call->size, size - call->offset) : 0;
		pages_read(&file->inode->pages, call->offset, call_add_data(call, NULL, size),
			   size);
		return (file->flags & O_ACCMODE) == O_WRONLY ? -EBADF : 0;
	case SYS_WRITE:
	case SYS_STORE:
	case SYS_FALLOCATE:
		return run_change_data(reference, file, call);
	case SYS_CLOSE:
		file->inode = NULL;
		return 0;
	default:
		return run_on_inode(reference, file->inode, call);
	}
}

static int run(struct reference *reference, struct ref_file *file, struct call *call)
{
	struct place place;
	int error;

	switch (call->kind) {
	case SYS_MAKE:
	case SYS_SYMLINK:
		return run_make(reference, call);
	case SYS_LINK:
		return run_link(reference, call);
	case SYS_UNLINK:
	case SYS_RMDIR:
		return run_remove(reference, call);
	case SYS_RENAME:
		return run_rename(reference, call);
	case SYS_OPEN:
		return run_open(reference, file, call);
	case SYS_SYNC:
	case SYS_STATFS:
		return 0;
	default:
		if (!call->path)
			return run_on_file(reference, file, call);
		error = find_inode(reference, call->path, &place);
		return error ? error : run_on_inode(reference, place.inode, call);
	}
}

void reference_run(struct reference *reference, unsigned node, struct call *call)
{
	reference->subject = NULL;
	call->error = run(reference, &reference->files[node][call->fd], call);
}
