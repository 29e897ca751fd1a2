/* SPDX-License-Identifier: Apache-2.0 */
/* A watchdog device. Every call but disarm() restarts its countdown, close() included. */
#ifndef ETLM_FENCE_WATCHDOG_IO_H
#define ETLM_FENCE_WATCHDOG_IO_H

struct watchdog_io {
	/*
	 * Returns a descriptor or a negative errno: -EOPNOTSUPP for a device that only raises an
	 * alarm, or that a hung kernel or a dying daemon would stop.
	 */
	int (*open)(const char *path);
	/* Returns the timeout that the device has taken, or a negative errno. */
	int (*set_timeout)(int fd, unsigned timeout_s);
	void (*feed)(int fd);
	/* Makes the close() that follows stop the device. */
	void (*disarm)(int fd);
	int (*close)(int fd);
};

extern const struct watchdog_io kernel_watchdog_io;

#endif
