/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A volume's block device or plain file. Any thread may call, and the calls block. Those that take
 * a @problem return 0 or a negative errno, and say there what went wrong, with the path.
 */
#ifndef ETLM_FS_DISK_DEVICE_H
#define ETLM_FS_DISK_DEVICE_H

#include "fs/format/label.h"
#include "node/problem.h"

enum device_use {
	DEVICE_READ,
	DEVICE_SHARE, /* to write too, beside other mounts on this machine */
	DEVICE_OWN,   /* -EBUSY while anything else on this machine has it mounted or claimed */
};

struct device {
	const char *path;
	int fd; /* O_DIRECT, except for a file whose file system lacks that */
	bool is_file;
	uint64_t blocks;
};

/* @path outlives the device. After a failure there is nothing to close. */
int device_open(struct device *device, const char *path, enum device_use use,
		struct problem *problem);
void device_close(struct device *device);

/* All or an error. @bytes is aligned to a block. */
int device_read(const struct device *device, uint64_t block, size_t count, void *bytes);

/*
 * Fails as fs_parse_label() does. It also fails, but with @label set, with -EINPROGRESS if mkfs
 * has not finished and with -ERANGE if the device is smaller than its volume.
 */
int device_read_label(const struct device *device, struct fs_label *label, struct problem *problem);
/* Durably. It zeroes the rest of the label's blocks. */
int device_write_label(const struct device *device, const struct fs_label *label,
		       struct problem *problem);

#endif
