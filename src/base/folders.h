/* SPDX-License-Identifier: Apache-2.0 */
/* The folders that lead to a file. */
#ifndef ETLM_BASE_FOLDERS_H
#define ETLM_BASE_FOLDERS_H

/* Makes those that are missing, for their owner alone. Returns 0 or a negative errno. */
int folders_make_for(const char *path);

#endif
