/* SPDX-License-Identifier: Apache-2.0 */
/* The files that etcd/access.h names. These calls block, so they run off the loop. */
#ifndef ETLM_ETCD_GRPC_ACCESS_FILE_H
#define ETLM_ETCD_GRPC_ACCESS_FILE_H

#include "base/arena.h"

/* Each returns NULL, or what is wrong. That names the file and quotes nothing from it. */
const char *access_file_read(struct arena *arena, const char *path, const char **text);
const char *access_file_read_password(struct arena *arena, const char *path, const char **password);

#endif
