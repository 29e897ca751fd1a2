// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/access_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/values.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_PASSWORD_BYTES 1024

static const char *read_open_file(struct arena *arena, int fd, bool secret, char **text)
{
	struct stat status;
	ssize_t size;

	if (fstat(fd, &status))
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "not a regular file";
	if (secret && status.st_mode & (S_IROTH | S_IWOTH))
		return "open to every user; run chmod o= on it";
	if (status.st_size > MAX_FILE_BYTES)
		return "larger than 1 MiB";
	*text = arena_alloc(arena, status.st_size + 1);
	size = read(fd, *text, status.st_size);
	if (size < 0)
		return strerror(errno);
	if (strlen(*text) != (size_t)size)
		return "binary or UTF-16; save it as plain text";
	*text += value_mark_size(*text);
	return (*text)[strspn(*text, "\r\n")] ? NULL : "empty";
}

static const char *read_file(struct arena *arena, const char *path, bool secret, char **text)
{
	/* Opening a FIFO would wait for its writer. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	const char *problem = fd < 0 ? strerror(errno) : read_open_file(arena, fd, secret, text);

	if (fd >= 0)
		close(fd);
	return problem ? arena_printf(arena, "%s: %s", path, problem) : NULL;
}

const char *access_file_read(struct arena *arena, const char *path, const char **text)
{
	return read_file(arena, path, false, (char **)text);
}

const char *access_file_read_password(struct arena *arena, const char *path, const char **password)
{
	char *text = "", *end;
	const char *problem = read_file(arena, path, true, &text);

	if (problem)
		return problem;
	end = text + strcspn(text, "\r\n");
	if (end[strspn(end, "\r\n")])
		return arena_printf(arena, "%s: more than one line; keep only the password", path);
	if (end - text > MAX_PASSWORD_BYTES)
		return arena_printf(arena, "%s: longer than %d bytes", path, MAX_PASSWORD_BYTES);
	*end = '\0';
	*password = text;
	return NULL;
}
