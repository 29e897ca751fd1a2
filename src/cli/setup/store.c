// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/store.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/must.h"

#define FOLDER_MODE 0755

bool store_has(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 || errno != ENOENT;
}

char *store_read_stream(struct setup *setup, FILE *file, const char *name)
{
	char *text = arena_alloc(setup->arena, STORE_MAX_BYTES + 2);
	size_t size = fread(text, 1, STORE_MAX_BYTES + 1, file);

	if (ferror(file))
		setup_refuse(setup, "cannot read %s: %m", name);
	else if (size > STORE_MAX_BYTES)
		setup_refuse(setup, "%s is longer than %d bytes", name, STORE_MAX_BYTES);
	else if (strlen(text) < size)
		setup_refuse(setup, "%s holds NUL bytes; save it as UTF-8", name);
	else
		return text;
	return NULL;
}

char *store_read(struct setup *setup, const char *path)
{
	FILE *file = fopen(path, "re");
	char *text;

	if (!file) {
		setup_refuse(setup, "cannot read %s: %m", path);
		return NULL;
	}
	text = store_read_stream(setup, file, path);
	fclose(file);
	return text;
}

static bool sync_folder_of(struct setup *setup, const char *path)
{
	int fd = open(dirname(arena_printf(setup->arena, "%s", path)), O_RDONLY | O_CLOEXEC);
	bool synced = fd >= 0 && fsync(fd) == 0;

	if (!synced)
		setup_refuse(setup, "cannot sync the folder of %s: %m", path);
	if (fd >= 0)
		close(fd);
	return synced;
}

bool store_write(struct setup *setup, const char *path, const char *text,
		 struct permissions permissions)
{
	char *scratch = arena_printf(setup->arena, "%s.XXXXXX", path);
	int fd = mkostemp(scratch, O_CLOEXEC);
	bool written = fd >= 0 && dprintf(fd, "%s", text) >= 0 &&
		       fchown(fd, permissions.owner, permissions.group) == 0 &&
		       fchmod(fd, permissions.mode) == 0 && fsync(fd) == 0 &&
		       rename(scratch, path) == 0;

	if (!written)
		setup_refuse(setup, "cannot write %s: %m", path);
	if (fd >= 0)
		close(fd);
	if (fd >= 0 && !written)
		unlink(scratch);
	return written && sync_folder_of(setup, path);
}

bool store_write_json(struct setup *setup, const char *path, const json_t *json,
		      struct permissions permissions)
{
	char *text = json_dumps(json, JSON_INDENT(2));
	bool written;

	ASSERT(text);
	written = store_write(setup, path, arena_printf(setup->arena, "%s\n", text), permissions);
	free(text);
	return written;
}

bool store_make_folder(struct setup *setup, const char *path)
{
	mode_t mask = umask(0);
	int error = mkdir(path, FOLDER_MODE);

	umask(mask);
	if (!error)
		return sync_folder_of(setup, path);
	return errno == EEXIST || setup_refuse(setup, "cannot make %s: %m", path);
}

/* Not nftw(): FTW_MOUNT passes over every file of an overlay, whose devices are not its folders'.
 */
static int remove_tree(const char *path)
{
	FTS *walk = fts_open((char *[]){ (char *)path, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	const FTSENT *entry;
	int error;

	if (!walk)
		return errno;
	do
		entry = fts_read(walk);
	while (entry && (entry->fts_info == FTS_D || !remove(entry->fts_path)));
	/* It is 0 at the end of the walk. */
	error = errno;
	fts_close(walk);
	return error;
}

bool store_remove(struct setup *setup, const char *path)
{
	if (!store_has(path))
		return true;
	errno = remove_tree(path);
	if (errno)
		return setup_refuse(setup, "cannot remove %s: %m", path);
	return sync_folder_of(setup, path);
}
