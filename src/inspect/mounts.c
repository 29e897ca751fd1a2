// SPDX-License-Identifier: Apache-2.0
#include "inspect/mounts.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/must.h"
#include "etcd/schema.h"
#include "fence/files.h"
#include "inspect/procfs.h"

struct mounts mounts_read(const char *root, const char *cluster)
{
	const char *prefix = PATH("%s/sys/fs/gfs2/%s:", root, cluster);
	struct mounts mounts = { 0 };
	glob_t found = { 0 };

	glob(PATH("%s*", prefix), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *volume = found.gl_pathv[i] + strlen(prefix);
		struct mounted mounted = { 0 };
		char id[32];

		/* The daemon refuses a mount by any other name. */
		if (!schema_name_valid(volume) ||
		    !file_read(PATH("%s/id", found.gl_pathv[i]), id, sizeof(id)))
			continue;
		snprintf(mounted.volume, sizeof(mounted.volume), "%s", volume);
		mounted.device = procfs_parse_device(id);
		*APPEND(mounts.items, mounts.count) = mounted;
	}
	globfree(&found);
	return mounts;
}

void mounts_fini(struct mounts *mounts)
{
	free(mounts->items);
}

const struct mounted *mounts_find(const struct mounts *mounts, dev_t device)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->items[i].device == device)
			return &mounts->items[i];
	return NULL;
}

const char *mounts_volume_on(const struct mounts *mounts, dev_t device)
{
	const struct mounted *mounted = mounts_find(mounts, device);

	return mounted ? mounted->volume : NULL;
}
