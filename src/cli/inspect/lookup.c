// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/lookup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "inspect/procfs.h"

/* As in the kernel. */
#define MAX_LINKS 40

struct walk {
	const struct mounts *mounts;
	lookup_fn *tell;
	void *arg;
	struct arena *arena;
	struct lookup lookup;
	int place;	  /* an O_PATH descriptor, which takes no lock to open or to ask about */
	const char *rest; /* of the path */
	unsigned links;
};

/* Takes over @place, which may be the result of an open() that failed. */
static int walk_move(struct walk *walk, int place)
{
	struct lookup *lookup = &walk->lookup;
	struct file_id file = { 0 };
	const char *volume = NULL;

	if (place < 0)
		return -errno;
	if (walk->place >= 0)
		close(walk->place);
	walk->place = place;
	if (procfs_identify(gettid(), place, &file))
		volume = mounts_volume_on(walk->mounts, file.device);
	*lookup = (struct lookup){ .inode = file.inode };
	snprintf(lookup->volume, sizeof(lookup->volume), "%s", volume ? volume : "");
	procfs_name_file(gettid(), place, lookup->path);
	walk->tell(walk->arg, lookup);
	return 0;
}

/* Unlike ".", the link asks for no permission on the folder, which would need its lock. */
static int walk_restart(struct walk *walk)
{
	return walk_move(walk,
			 open(*walk->rest == '/' ? "/" : "/proc/self/cwd", O_PATH | O_CLOEXEC));
}

static int walk_list(struct walk *walk, const char *name, unsigned char *type)
{
	/* A new access time would need the folder's lock exclusively. */
	int fd = openat(walk->place, ".", O_RDONLY | O_DIRECTORY | O_NOATIME | O_CLOEXEC), error;
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	struct lookup *lookup = &walk->lookup;
	const struct dirent *entry;

	if (!listing)
		return -errno;
	errno = ENOENT;
	while ((entry = readdir(listing)) && strcmp(entry->d_name, name) != 0)
		errno = ENOENT;
	error = entry ? 0 : -errno;
	if (entry) {
		lookup->folder = lookup->inode;
		lookup->inode = entry->d_ino;
		*type = entry->d_type;
	}
	closedir(listing);
	return error;
}

static int walk_follow(struct walk *walk, const char *target, int length)
{
	if (++walk->links > MAX_LINKS)
		return -ELOOP;
	walk->rest = arena_printf(walk->arena, "%.*s/%s", length, target, walk->rest);
	return *target == '/' ? walk_restart(walk) : walk_move(walk, dup(walk->place));
}

static int walk_step(struct walk *walk)
{
	struct lookup *lookup = &walk->lookup;
	const char *name = arena_copy(walk->arena, walk->rest, strcspn(walk->rest, "/"));
	size_t end = strcmp(lookup->path, "/") != 0 ? strlen(lookup->path) : 0;
	unsigned char type = DT_UNKNOWN;
	char target[PATH_MAX];
	ssize_t length;
	int error = 0;

	walk->rest += strlen(name);
	walk->rest += strspn(walk->rest, "/");
	if (strcmp(name, ".") == 0)
		return 0;
	if (lookup->volume[0] && strcmp(name, "..") != 0)
		error = walk_list(walk, name, &type);
	snprintf(lookup->path + end, sizeof(lookup->path) - end, "/%s", name);
	if (error || (!*walk->rest && type != DT_LNK && type != DT_UNKNOWN))
		return error;

	walk->tell(walk->arg, lookup);
	length = readlinkat(walk->place, name, target, sizeof(target));
	if (length > 0)
		return walk_follow(walk, target, (int)length);
	return walk_move(walk, openat(walk->place, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

void lookup_walk(const struct mounts *mounts, const char *path, lookup_fn *tell, void *arg)
{
	struct walk walk = { .mounts = mounts,
			     .tell = tell,
			     .arg = arg,
			     .arena = arena_new(),
			     .place = -1,
			     .rest = path };
	int error = *path ? walk_restart(&walk) : -ENOENT;

	while (!error && *(walk.rest += strspn(walk.rest, "/")))
		error = walk_step(&walk);
	walk.lookup.ended = true;
	walk.lookup.error = error;
	walk.lookup.folder = 0;
	tell(arg, &walk.lookup);
	if (walk.place >= 0)
		close(walk.place);
	arena_free(walk.arena);
}
