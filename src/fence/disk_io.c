// SPDX-License-Identifier: Apache-2.0
/*
 * Commands go to each path, never to a device-mapper device: that refuses a table of several
 * targets, sends a preemption to only one disk, and drops every registration if one path fails.
 */
#include "fence/disk_io.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <linux/pr.h>
#include <scsi/scsi.h>
#include <scsi/sg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fence/files.h"

#define MAX_UNIT_ATTENTIONS 8
#define SCSI_READ_KEYS 0
#define SCSI_READ_RESERVATION 1
#define NVME_RESERVATION_REGISTER 0x0d
#define NVME_UNREGISTER 1
#define NVME_RESERVATION_REPORT 0x0e
#define NVME_STATUS_MASK 0x7ff
#define NVME_INVALID_OPCODE 0x01

/* Returns what the ioctl does, or a negative errno. */
static int call(const char *path, unsigned long request, void *argument)
{
	/* Closing a writable descriptor would make udev probe the disk. */
	int fd = open(PATH("/dev/%s", path), O_RDONLY | O_NONBLOCK | O_CLOEXEC), result;

	if (fd < 0)
		return -errno;
	result = ioctl(fd, request, argument);
	if (result < 0)
		result = errno == ENOTTY ? -EOPNOTSUPP : -errno;
	close(fd);
	return result;
}

/* A positive result is a failure, whose meaning depends on the kernel's version. */
static int change(const char *path, unsigned long request, void *argument)
{
	int result = call(path, request, argument);

	return result > 0 ? -EIO : result;
}

static bool is_nvme(const char *path)
{
	return strncmp(path, "nvme", strlen("nvme")) == 0;
}

/* Returns the size of the reply, or a negative errno. */
static int scsi_read(const char *path, unsigned timeout_ms, uint8_t action, void *reply,
		     uint16_t size)
{
	uint8_t command[10] = { PERSISTENT_RESERVE_IN, action, [7] = size >> 8, size & 0xff };

	/* Each change by another node leaves a unit attention, which fails one command. */
	for (int i = 0; i < MAX_UNIT_ATTENTIONS; i++) {
		uint8_t sense[32] = { 0 };
		struct sg_io_hdr io = {
			.interface_id = 'S',
			.dxfer_direction = SG_DXFER_FROM_DEV,
			.cmd_len = sizeof(command),
			.cmdp = command,
			.mx_sb_len = sizeof(sense),
			.sbp = sense,
			.dxfer_len = size,
			.dxferp = reply,
			.timeout = timeout_ms,
		};
		int status = change(path, SG_IO, &io);

		if (status)
			return status == -EINVAL ? -EOPNOTSUPP : status;
		if ((io.info & SG_INFO_OK_MASK) == SG_INFO_OK)
			return io.resid >= 0 && io.resid <= size ? size - io.resid : -EPROTO;
		if (scsi_sense_key(sense) != UNIT_ATTENTION)
			return scsi_sense_key(sense) == ILLEGAL_REQUEST ? -EOPNOTSUPP : -EIO;
	}
	return -EIO;
}

static int scsi_report(const char *path, unsigned timeout_ms, struct disk_report *report)
{
	uint8_t reply[SCSI_REPLY_BYTES] = { 0 };
	int result = scsi_read(path, timeout_ms, SCSI_READ_KEYS, reply, sizeof(reply));

	if (result >= 0)
		result = scsi_parse_keys(reply, (size_t)result, report);
	if (result >= 0)
		result = scsi_read(path, timeout_ms, SCSI_READ_RESERVATION, reply, sizeof(reply));
	return result < 0 ? result : scsi_parse_reservation(reply, (size_t)result, report);
}

/* Returns the controller's status, or a negative errno. */
static int nvme_send(const char *path, struct nvme_passthru_cmd command)
{
	int id = call(path, NVME_IOCTL_ID, NULL);

	command.nsid = (uint32_t)id;
	return id < 0 ? id : call(path, NVME_IOCTL_IO_CMD, &command);
}

static int nvme_report(const char *path, unsigned timeout_ms, struct disk_report *report)
{
	uint8_t reply[NVME_REPLY_BYTES] = { 0 };
	struct nvme_passthru_cmd command = {
		.opcode = NVME_RESERVATION_REPORT,
		.addr = (uintptr_t)reply,
		.data_len = sizeof(reply),
		.cdw10 = sizeof(reply) / 4 - 1,
		.timeout_ms = timeout_ms,
	};
	int result = 0;

	/* The controller accepts only the layout that fits the size of its host identifiers. */
	for (int extended = 1; extended >= 0; extended--) {
		command.cdw11 = (uint32_t)extended;
		result = nvme_send(path, command);
		if (result <= 0)
			return result ? result
				      : nvme_parse_report(reply, sizeof(reply), extended, report);
	}
	return (result & NVME_STATUS_MASK) == NVME_INVALID_OPCODE ? -EOPNOTSUPP : -EIO;
}

static int read_report(const char *path, unsigned timeout_ms, struct disk_report *report)
{
	return is_nvme(path) ? nvme_report(path, timeout_ms, report)
			     : scsi_report(path, timeout_ms, report);
}

static int add_key(const char *path, uint64_t key)
{
	struct pr_registration registration = { .new_key = key, .flags = PR_FL_IGNORE_KEY };
	int status = change(path, IOC_PR_REGISTER, &registration);

	if (!status || !is_nvme(path))
		return status;
	/* NVMe replaces an earlier boot's key only if given an old key, which it then ignores. */
	registration.old_key = key;
	return change(path, IOC_PR_REGISTER, &registration);
}

/*
 * Many kernels turn IOC_PR_REGISTER with no new key into a replacement by key 0. The host would
 * stay a registrant, and keep the reservation in force.
 */
static int nvme_remove_key(const char *path, uint64_t key)
{
	const uint64_t keys[2] = { htole64(key) };
	int result =
		nvme_send(path, (struct nvme_passthru_cmd){ .opcode = NVME_RESERVATION_REGISTER,
							    .addr = (uintptr_t)keys,
							    .data_len = sizeof(keys),
							    .cdw10 = NVME_UNREGISTER });

	return result > 0 ? -EIO : result;
}

static int remove_key(const char *path, uint64_t key)
{
	if (is_nvme(path))
		return nvme_remove_key(path, key);
	return change(path, IOC_PR_REGISTER, &(struct pr_registration){ .old_key = key });
}

static int reserve(const char *path, uint64_t key)
{
	return change(path, IOC_PR_RESERVE,
		      &(struct pr_reservation){ .key = key, .type = PR_WRITE_EXCLUSIVE_ALL_REGS });
}

static int preempt(const char *path, uint64_t key, uint64_t victim)
{
	struct pr_preempt preemption = { .old_key = key,
					 .new_key = victim,
					 .type = PR_WRITE_EXCLUSIVE_ALL_REGS };

	return change(path, IOC_PR_PREEMPT_ABORT, &preemption);
}

const struct disk_io kernel_disk_io = { read_report, add_key, remove_key, reserve, preempt };
