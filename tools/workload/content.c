// SPDX-License-Identifier: Apache-2.0
#include "content.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "run.h"

static char chunk[131072] = "etlm";

void content_create(const char *path, unsigned bytes, bool synced)
{
	int fd = (int)must(open(path, O_WRONLY | O_CREAT | O_EXCL, 0644), "create", path);

	while (bytes > 0)
		bytes -= must(write(fd, chunk, MIN(bytes, sizeof(chunk))), "write", path);
	if (synced)
		must(fsync(fd), "sync", path);
	must(close(fd), "close", path);
}

void content_read(const char *path, unsigned expected_bytes)
{
	int fd = (int)must(open(path, O_RDONLY), "open", path);
	long total = 0;
	long length;

	while ((length = must(read(fd, chunk, sizeof(chunk)), "read", path)) > 0)
		total += length;
	if (total != expected_bytes)
		errx(EXIT_FAILURE, "%s has %ld bytes", path, total);
	must(close(fd), "close", path);
}
