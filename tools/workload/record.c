// SPDX-License-Identifier: Apache-2.0
#include "record.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void record_fill(struct record *record, uint64_t stamp)
{
	for (size_t i = 0; i < RECORD_BYTES / sizeof(uint64_t); i++) {
		record->words[i] = stamp;
		stamp *= UINT64_C(0x9e3779b97f4a7c15);
	}
}

uint64_t record_make(struct run *run, struct record *record)
{
	uint64_t stamp =
		(uint64_t)run->node << 56 | (uint64_t)run->seed << 32 | ++run->records_made;

	record_fill(record, stamp);
	return stamp;
}

uint64_t record_check(const struct record *record, const char *path)
{
	struct record expected;

	record_fill(&expected, record->words[0]);
	if (memcmp(record->words, expected.words, RECORD_BYTES) != 0)
		errx(EXIT_FAILURE, "%s: record %" PRIx64 " is damaged", path, record->words[0]);
	return record->words[0];
}

bool record_read(int fd, unsigned index, uint64_t *stamp, const char *path)
{
	struct record record;
	long length =
		must(pread(fd, &record, RECORD_BYTES, (off_t)index * RECORD_BYTES), "read", path);

	if (length == 0)
		return false;
	if (length != RECORD_BYTES)
		errx(EXIT_FAILURE, "%s: record %u has %ld bytes", path, index, length);
	*stamp = record_check(&record, path);
	return true;
}

uint64_t record_write(struct run *run, int fd, const char *path)
{
	struct record record;
	uint64_t stamp = record_make(run, &record);

	if (must(write(fd, &record, RECORD_BYTES), "write", path) != RECORD_BYTES)
		errx(EXIT_FAILURE, "%s: short write", path);
	record_note(run, fd, must(lseek(fd, 0, SEEK_CUR), "seek", path) / RECORD_BYTES - 1, stamp);
	return stamp;
}

void record_note(struct run *run, int fd, unsigned index, uint64_t stamp)
{
	(void)fputs("wrote ", run->notes);
	record_print_file_id(run->notes, fd);
	(void)fprintf(run->notes, " %u %" PRIx64 "\n", index, stamp);
}

/* A file handle has the inode's generation, and GFS2 takes no lock to make one. */
void record_print_file_id(FILE *out, int fd)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} id = { .handle.handle_bytes = MAX_HANDLE_SZ };
	int mount_id;

	must(name_to_handle_at(fd, "", &id.handle, &mount_id, AT_EMPTY_PATH), "identify", "a file");
	for (unsigned i = 0; i < id.handle.handle_bytes; i++)
		(void)fprintf(out, "%02x", id.handle.f_handle[i]);
}
