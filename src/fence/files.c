// SPDX-License-Identifier: Apache-2.0
#include "fence/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

char *path_format(char path[PATH_MAX], const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return path;
}

bool file_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool file_read(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "re");
	size_t length = file && fgets(text, (int)size, file) ? strlen(text) : 0;

	if (file)
		fclose(file);
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	text[length] = '\0';
	return length;
}

int file_write(const char *path, const char *text)
{
	/* Not through stdio: exit() flushes its streams, and a write to sysfs may hang. */
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), status;

	if (fd < 0)
		return -errno;
	status = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return status;
}
