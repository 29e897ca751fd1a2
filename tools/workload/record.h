// SPDX-License-Identifier: Apache-2.0
/*
 * The unit of file content. A record follows entirely from its stamp, which names the write that
 * made it, so any reader can tell a damaged one. Stamp 0 gives zeros: a record never written.
 */
#pragma once

#include "run.h"

enum { RECORD_BYTES = 512 };

/* One sector, aligned for O_DIRECT. */
struct record {
	_Alignas(RECORD_BYTES) uint64_t words[RECORD_BYTES / sizeof(uint64_t)];
};

/* Fills @record and returns its stamp, which no other node, seed or call shares. */
uint64_t record_make(struct run *run, struct record *record);
/* Returns the stamp of a sound record. */
uint64_t record_check(const struct record *record, const char *path);

/* Returns false at the end of the file. */
bool record_read(int fd, unsigned index, uint64_t *stamp, const char *path);
/* Writes a new record at the file's position, notes it and returns its stamp. */
uint64_t record_write(struct run *run, int fd, const char *path);
/* Tells the driver that record @index of the file now has @stamp. */
void record_note(struct run *run, int fd, unsigned index, uint64_t stamp);

/* Prints what tells the file from all others, even from later ones with its inode number. */
void record_print_file_id(FILE *out, int fd);
