// SPDX-License-Identifier: Apache-2.0
#include "base/folders.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/must.h"

int folders_make_for(const char *path)
{
	int error = 0;

	for (const char *end = path; !error && (end = strchr(end + 1, '/'));) {
		char *folder = must_have(strndup(path, end - path));

		if (mkdir(folder, S_IRWXU) && errno != EEXIST)
			error = -errno;
		free(folder);
	}
	return error;
}
