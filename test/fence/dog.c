// SPDX-License-Identifier: Apache-2.0
#include "fence/dog.h"

struct dog dog;

static void feed(int fd)
{
	(void)fd;
	dog.feedings++;
}

static int open_device(const char *path)
{
	(void)path;
	dog.armed = true;
	dog.disarming = false;
	feed(0);
	return 0;
}

static int set_timeout(int fd, unsigned timeout_s)
{
	(void)timeout_s;
	feed(fd);
	return DOG_TIMEOUT_S;
}

static void disarm(int fd)
{
	(void)fd;
	dog.disarming = true;
}

static int close_device(int fd)
{
	dog.armed = !dog.disarming;
	feed(fd);
	return 0;
}

const struct watchdog_io dog_io = { open_device, set_timeout, feed, disarm, close_device };
