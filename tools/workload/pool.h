// SPDX-License-Identifier: Apache-2.0
/* The files that all nodes fight over. */
#pragma once

#include "run.h"

enum { POOL_FILES = 20, POOL_FOLDERS = 4 };

struct path {
	char text[48];
};

struct path path_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Files start in folder 0, and only renames move them. */
struct path pool_folder(unsigned folder);
struct path pool_path(unsigned folder, unsigned file);

/* Returns false if a peer changed one of the names first. */
bool pool_rename(const char *from, const char *to);
/* The file may be gone already. */
void pool_unlink(unsigned file);
/* Puts a new file of one record in place, all at once. */
void pool_replace(struct run *run, unsigned file);
