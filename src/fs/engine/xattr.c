// SPDX-License-Identifier: Apache-2.0
/* Extended attributes: one key each, under the inode's lock. */
#include <linux/xattr.h>

#include "fs/engine/internal.h"

#define MAX_VALUE_BYTES 65536
/* Of one inode's names and values together. */
#define MAX_BYTES (128 * 1024)

struct xattr_change {
	const char *name;
	const void *value; /* NULL to remove it */
	size_t size;
	int flags;
};

static int xattr_check_name(const char *name)
{
	if (!*name || strlen(name) > FS_MAX_NAME_BYTES)
		return -ERANGE;
	/* The kernel would not enforce an access control list that was kept here. */
	return strncmp(name, "system.", strlen("system.")) == 0 ? -EOPNOTSUPP : 0;
}

/* The gate is held. All of them for a @name of NULL. */
static int xattrs_read(struct inode *inode, struct arena *arena, const char *name,
		       struct etcd_result *rows)
{
	*rows = (struct etcd_result){ 0 };
	if (!inode->attr.xattr_bytes)
		return 0;
	return store_get(&inode->fs->store, arena,
			 name ? etcd_key(inode_key(inode, arena, FS_XATTRS, name))
			      : inode_rows(inode, arena, FS_XATTRS),
			 0, rows);
}

static void bytes_append(struct fs_bytes *bytes, const char *more, size_t size)
{
	bytes->bytes = bytes->block = must_resize(bytes->block, bytes->size + size + 1, 1);
	memcpy((char *)bytes->block + bytes->size, more, size);
	bytes->size += size;
}

static int xattr_add_row(struct fs *fs, struct arena *arena, const struct etcd_kv *kv,
			 bool wants_name, struct fs_bytes *result)
{
	char name[FS_MAX_NAME_BYTES + 1];
	uint64_t inode;
	size_t size;
	const char *value = fs_parse_bytes(arena, kv, &size);

	if (!value || !fs_parse_row_key(fs->store.prefix, FS_XATTRS, kv, &inode, name))
		return store_damage(kv);
	if (!wants_name)
		bytes_append(result, value, size);
	/* Only root may know of these. */
	else if (!fs_caller().uid || strncmp(name, "trusted.", strlen("trusted.")) != 0)
		bytes_append(result, name, strlen(name) + 1);
	return 0;
}

/* The value of @name, or for NULL all names. */
static int xattrs_get(struct fs *fs, uint64_t number, const char *name, struct fs_bytes *result)
{
	struct inode *inode = inode_get(fs, number);
	struct arena *arena = arena_new();
	struct etcd_result rows = { 0 };
	int error = inode_enter(inode, FS_SHARED, 0);

	if (!error) {
		error = xattrs_read(inode, arena, name, &rows);
		inode_leave(inode);
	}
	if (!error && name && !rows.count)
		error = -ENODATA;
	for (size_t i = 0; !error && i < rows.count; i++)
		error = xattr_add_row(fs, arena, &rows.kvs[i], !name, result);
	if (error) {
		free(result->block);
		*result = (struct fs_bytes){ 0 };
	}
	arena_free(arena);
	inode_put(inode);
	return error;
}

int fs_getxattr(struct fs *fs, uint64_t number, const char *name, struct fs_bytes *value)
{
	int error = xattr_check_name(name);

	*value = (struct fs_bytes){ 0 };
	return error ? error : xattrs_get(fs, number, name, value);
}

int fs_listxattr(struct fs *fs, uint64_t number, struct fs_bytes *names)
{
	*names = (struct fs_bytes){ 0 };
	return xattrs_get(fs, number, NULL, names);
}

/* Sets @bytes to what the inode's attributes take afterwards. */
static int xattr_judge(const struct xattr_change *asked, const struct etcd_result *old,
		       struct arena *arena, uint32_t *bytes)
{
	const size_t name_size = strlen(asked->name) + 1;
	size_t old_size;

	if (!old->count && (!asked->value || asked->flags & XATTR_REPLACE))
		return -ENODATA;
	if (old->count && asked->flags & XATTR_CREATE)
		return -EEXIST;
	if (old->count && !fs_parse_bytes(arena, old->kvs, &old_size))
		return store_damage(old->kvs);
	if (old->count)
		*bytes -= MIN(*bytes, name_size + old_size);
	if (asked->value)
		*bytes += name_size + asked->size;
	return *bytes > MAX_BYTES ? -ENOSPC : 0;
}

static int xattr_commit(struct inode *inode, void *arg)
{
	struct xattr_change *asked = arg;
	struct change *change;
	struct etcd_result old;
	struct fs_attr attr;
	const char *key;
	int error = publish_all(inode);

	if (error)
		return error;
	change = inode_change(inode);
	key = inode_key(inode, change->arena, FS_XATTRS, asked->name);
	attr = inode->attr;
	attr.ctime = fs_wall_clock(inode->fs);
	if (asked->value)
		etcd_put(&change->txn->then, key,
			 fs_bytes_value(change->arena, asked->value, asked->size));
	else
		etcd_delete(&change->txn->then, etcd_key(key));

	error = xattrs_read(inode, change->arena, asked->name, &old);
	if (!error)
		error = xattr_judge(asked, &old, change->arena, &attr.xattr_bytes);
	if (!error)
		error = inode_commit(inode, change, &attr);
	if (!error)
		inode->attr = attr;
	change_free(change);
	return error;
}

static int xattr_change(struct fs *fs, uint64_t number, struct xattr_change *asked)
{
	struct inode *inode = inode_get(fs, number);
	int error = xattr_check_name(asked->name);

	if (!error && asked->value)
		error = asked->size > MAX_VALUE_BYTES ? -E2BIG : fs_check_room_in_etcd(fs);
	if (!error)
		error = inode_modify(inode, 0, xattr_commit, asked);
	inode_put(inode);
	return error;
}

int fs_setxattr(struct fs *fs, uint64_t number, const char *name, const void *value, size_t size,
		int flags)
{
	return xattr_change(fs, number,
			    &(struct xattr_change){ name, size ? value : "", size, flags });
}

int fs_removexattr(struct fs *fs, uint64_t number, const char *name)
{
	return xattr_change(fs, number, &(struct xattr_change){ .name = name });
}
