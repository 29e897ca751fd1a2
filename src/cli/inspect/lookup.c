// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/lookup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "fs/format/records.h"
#include "inspect/procfs.h"

/* As in the kernel. */
#define MAX_LINKS 40

struct walk {
	const struct lookup_host *host;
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
	const struct mounted *mounted = NULL;

	if (place < 0)
		return -errno;
	if (walk->place >= 0)
		close(walk->place);
	walk->place = place;
	if (procfs_identify(gettid(), place, &file))
		mounted = mounts_find(walk->host->mounts, file.device);
	*lookup =
		(struct lookup){ .inode = file.inode, .is_etlmfs = mounted && mounted->is_etlmfs };
	snprintf(lookup->volume, sizeof(lookup->volume), "%s", mounted ? mounted->volume : "");
	procfs_name_file(gettid(), place, lookup->path);
	walk->host->tell(walk->host->arg, lookup);
	return 0;
}

/* Unlike ".", the link asks for no permission on the folder, which would need its lock. */
static int walk_restart(struct walk *walk)
{
	if (walk->host->root_volume) {
		walk->lookup = (struct lookup){ .is_etlmfs = true, .inode = FS_ROOT, .path = "/" };
		snprintf(walk->lookup.volume, sizeof(walk->lookup.volume), "%s",
			 walk->host->root_volume);
		return 0;
	}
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
	if (*target == '/')
		return walk->host->root_volume ? -EXDEV : walk_restart(walk);
	return walk->lookup.is_etlmfs ? 0 : walk_move(walk, dup(walk->place));
}

static void walk_extend_path(struct walk *walk, const char *name)
{
	char *path = walk->lookup.path;
	size_t end = strcmp(path, "/") != 0 ? strlen(path) : 0;

	snprintf(path + end, PATH_MAX - end, "/%s", name);
}

/* The path so far has no link in it, so ".." is a matter of text. */
static int walk_step_on_etlmfs(struct walk *walk, const char *name)
{
	struct lookup *lookup = &walk->lookup;
	struct lookup_entry entry;
	int error;

	if (strcmp(name, "..") == 0) {
		const char *last = strrchr(lookup->path, '/');

		walk->rest =
			arena_printf(walk->arena, "%.*s/%s", last ? (int)(last - lookup->path) : 0,
				     lookup->path, walk->rest);
		return walk_restart(walk);
	}
	error = walk->host->find(walk->host->arg, lookup, name, &entry);
	if (error)
		return error;
	if (entry.target)
		return walk_follow(walk, entry.target, (int)strlen(entry.target));
	lookup->inode = entry.inode;
	walk_extend_path(walk, name);
	return *walk->rest && !entry.is_folder ? -ENOTDIR : 0;
}

static int walk_step(struct walk *walk)
{
	struct lookup *lookup = &walk->lookup;
	const char *name = arena_copy(walk->arena, walk->rest, strcspn(walk->rest, "/"));
	unsigned char type = DT_UNKNOWN;
	char target[PATH_MAX];
	ssize_t length;
	int error = 0;

	walk->rest += strlen(name);
	walk->rest += strspn(walk->rest, "/");
	if (strcmp(name, ".") == 0)
		return 0;
	if (lookup->is_etlmfs)
		return walk_step_on_etlmfs(walk, name);
	if (lookup->volume[0] && strcmp(name, "..") != 0)
		error = walk_list(walk, name, &type);
	walk_extend_path(walk, name);
	if (error || (!*walk->rest && type != DT_LNK && type != DT_UNKNOWN))
		return error;

	walk->host->tell(walk->host->arg, lookup);
	length = readlinkat(walk->place, name, target, sizeof(target));
	if (length > 0)
		return walk_follow(walk, target, (int)length);
	return walk_move(walk, openat(walk->place, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

void lookup_walk(const struct lookup_host *host, const char *path)
{
	struct walk walk = { .host = host, .arena = arena_new(), .place = -1, .rest = path };
	int error = *path ? walk_restart(&walk) : -ENOENT;

	while (!error && *(walk.rest += strspn(walk.rest, "/")))
		error = walk_step(&walk);
	walk.lookup.ended = true;
	walk.lookup.error = error;
	walk.lookup.folder = 0;
	host->tell(host->arg, &walk.lookup);
	if (walk.place >= 0)
		close(walk.place);
	arena_free(walk.arena);
}
