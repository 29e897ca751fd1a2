// SPDX-License-Identifier: Apache-2.0
#include "fs/disk/device.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/must.h"

#define FAIL(problem, code, format, ...)                                                           \
	(problem_set(problem, code, "%s " format, device->path, ##__VA_ARGS__), -(code))

static int device_fail(const struct device *device, const char *what, int error,
		       struct problem *problem)
{
	if (error == EBUSY)
		return FAIL(problem, EBUSY, "is in use on this machine");
	return FAIL(problem, error, "cannot be %s: %s", what, strerror(error));
}

/* Not flock(), which udev takes on a disk for a moment each time that it has been written. */
static int device_lock(const struct device *device, enum device_use use)
{
	struct flock lock = { .l_type = use == DEVICE_OWN ? F_WRLCK : F_RDLCK };

	if (use == DEVICE_READ || !fcntl(device->fd, F_OFD_SETLK, &lock))
		return 0;
	return errno == EAGAIN || errno == EACCES ? EBUSY : 0;
}

static int device_prepare(struct device *device, enum device_use use, struct problem *problem)
{
	off_t bytes = lseek(device->fd, 0, SEEK_END);
	int sector_bytes = 0;

	if (bytes < 0 || (!device->is_file && ioctl(device->fd, BLKSSZGET, &sector_bytes)))
		return device_fail(device, "measured", errno, problem);
	if (sector_bytes > FS_BLOCK_BYTES)
		return FAIL(problem, EINVAL, "has sectors of %d bytes; etlmfs takes at most %d",
			    sector_bytes, FS_BLOCK_BYTES);
	if (device_lock(device, use))
		return device_fail(device, "locked", EBUSY, problem);
	/* Without it, this machine's cache would hide what the others write. */
	if (fcntl(device->fd, F_SETFL, O_DIRECT) && !device->is_file)
		return device_fail(device, "opened for direct I/O", errno, problem);
	device->blocks = (uint64_t)bytes / FS_BLOCK_BYTES;
	return 0;
}

int device_open(struct device *device, const char *path, enum device_use use,
		struct problem *problem)
{
	int flags = O_CLOEXEC | (use == DEVICE_READ ? O_RDONLY : O_RDWR), error;
	struct stat status;

	*device = (struct device){ .path = path, .fd = -1 };
	if (stat(path, &status))
		return device_fail(device, "opened", errno, problem);
	device->is_file = S_ISREG(status.st_mode);
	if (!device->is_file && !S_ISBLK(status.st_mode))
		return FAIL(problem, ENOTBLK, "is neither a block device nor a plain file");
	device->fd = open(path, flags | (use == DEVICE_OWN && !device->is_file ? O_EXCL : 0));
	if (device->fd < 0)
		return device_fail(device, "opened", errno, problem);
	error = device_prepare(device, use, problem);
	if (error)
		device_close(device);
	return error;
}

void device_close(struct device *device)
{
	if (device->fd >= 0)
		close(device->fd);
	device->fd = -1;
}

static int outcome_of(ssize_t done, size_t wanted)
{
	if (done < 0)
		return -errno;
	return (size_t)done == wanted ? 0 : -EIO;
}

int device_read(const struct device *device, uint64_t block, size_t count, void *bytes)
{
	size_t size = count * FS_BLOCK_BYTES;

	return outcome_of(pread(device->fd, bytes, size, (off_t)(block * FS_BLOCK_BYTES)), size);
}

int device_read_label(const struct device *device, struct fs_label *label, struct problem *problem)
{
	alignas(FS_BLOCK_BYTES) unsigned char block[FS_BLOCK_BYTES] = { 0 };
	int error = device->blocks ? device_read(device, 0, 1, block) : 0;
	unsigned version;

	if (error)
		return device_fail(device, "read", EIO, problem);
	error = fs_parse_label(block, &version, label);
	if (error == -ENODATA)
		return FAIL(problem, ENODATA, "holds no etlmfs volume");
	if (error == -EPROTONOSUPPORT)
		return FAIL(problem, EPROTONOSUPPORT,
			    "has format version %u and this etlmfs reads up to %d; upgrade etlm",
			    version, FS_FORMAT_VERSION);
	if (error)
		return FAIL(problem, EUCLEAN, "has a damaged etlmfs label");
	if (!label->finished)
		return FAIL(problem, EINPROGRESS,
			    "holds the unfinished volume \"%s\"; run mkfs.etlmfs again",
			    label->volume);
	if (label->blocks > device->blocks)
		return FAIL(problem, ERANGE,
			    "has %" PRIu64 " blocks, but its volume \"%s\" needs %" PRIu64,
			    device->blocks, label->volume, label->blocks);
	return 0;
}

int device_write_label(const struct device *device, const struct fs_label *label,
		       struct problem *problem)
{
	const size_t size = (size_t)FS_LABEL_BLOCKS * FS_BLOCK_BYTES;
	unsigned char *blocks = aligned_alloc(FS_BLOCK_BYTES, size);
	int error;

	ASSERT(blocks);
	memset(blocks, 0, size);
	fs_encode_label(label, blocks);
	error = outcome_of(pwrite(device->fd, blocks, size, 0), size);
	if (!error && fdatasync(device->fd))
		error = -errno;
	free(blocks);
	return error ? device_fail(device, "written", -error, problem) : 0;
}
