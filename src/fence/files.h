/* SPDX-License-Identifier: Apache-2.0 */
/* Files of one line, as sysfs has them. */
#ifndef ETLM_FENCE_FILES_H
#define ETLM_FENCE_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* A formatted path that lasts to the end of the enclosing block. */
#define PATH(...) path_format((char[PATH_MAX]){ 0 }, __VA_ARGS__)

char *path_format(char path[PATH_MAX], const char *format, ...)
	__attribute__((format(printf, 2, 3)));

bool file_exists(const char *path);
/* The first line, without trailing blanks. False, with @text empty, if there is none. */
bool file_read(const char *path, char *text, size_t size);
/* Returns 0 or a negative errno. */
int file_write(const char *path, const char *text);

#endif
