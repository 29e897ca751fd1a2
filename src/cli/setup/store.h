/* SPDX-License-Identifier: Apache-2.0 */
/* Small text files, which a crash leaves either as they were or as they should be. */
#ifndef ETLM_CLI_SETUP_STORE_H
#define ETLM_CLI_SETUP_STORE_H

#include <sys/types.h>

#include "cli/setup/setup.h"

#define STORE_MAX_BYTES 65536

struct permissions {
	mode_t mode;
	uid_t owner;
	gid_t group;
};

/* With this process's user and group. */
#define PERMISSIONS(mode) ((struct permissions){ mode, (uid_t)-1, (gid_t)-1 })

/* Also true if that cannot be told, so that the next step fails and says why. */
bool store_has(const char *path);
char *store_read(struct setup *setup, const char *path);
char *store_read_stream(struct setup *setup, FILE *file, const char *name);
bool store_write(struct setup *setup, const char *path, const char *text,
		 struct permissions permissions);
bool store_write_json(struct setup *setup, const char *path, const json_t *json,
		      struct permissions permissions);
/* One that anybody may enter, if it is not there yet. */
bool store_make_folder(struct setup *setup, const char *path);
/* A file or a whole folder, which need not exist. */
bool store_remove(struct setup *setup, const char *path);

#endif
