// SPDX-License-Identifier: Apache-2.0
#include "fence/watchdog_io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/watchdog.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"

#define SOFTDOG_IDENTITY "Software Watchdog"

static void disarm(int fd)
{
	if (write(fd, "V", 1) != 1)
		log_line(LOG_ERROR, "watchdog not disarmed reason=\"%m\"");
}

static int open_device(const char *path)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	struct watchdog_info info = { 0 };

	if (fd < 0)
		return -errno;
	if (ioctl(fd, WDIOC_GETSUPPORT, &info) == 0) {
		if ((info.options & WDIOF_MAGICCLOSE) && !(info.options & WDIOF_ALARMONLY) &&
		    strncmp((char *)info.identity, SOFTDOG_IDENTITY, sizeof(info.identity)) != 0)
			return fd;
		disarm(fd);
	}
	close(fd);
	return -EOPNOTSUPP;
}

static int set_timeout(int fd, unsigned timeout_s)
{
	int seconds = (int)timeout_s;

	/* A device that rounds the timeout, or has a fixed one, will do. */
	ioctl(fd, WDIOC_SETTIMEOUT, &seconds);
	if (ioctl(fd, WDIOC_GETTIMEOUT, &seconds))
		return -errno;
	return seconds > 0 ? seconds : -EOPNOTSUPP;
}

/* Every driver takes a write, but not WDIOC_KEEPALIVE. */
static void feed(int fd)
{
	if (write(fd, "", 1) != 1)
		log_line(LOG_ERROR, "watchdog not fed reason=\"%m\"");
}

const struct watchdog_io kernel_watchdog_io = { open_device, set_timeout, feed, disarm, close };
