// SPDX-License-Identifier: Apache-2.0
#include "fs/tools/signatures.h"

#include <blkid.h>
#include <errno.h>
#include <fcntl.h>

#include "base/must.h"

static int signature_refuse(blkid_probe probe, const struct device *device, struct problem *problem)
{
	const char *type = "unknown";
	bool is_table = !blkid_probe_lookup_value(probe, "PTTYPE", &type, NULL);

	if (!is_table)
		blkid_probe_lookup_value(probe, "TYPE", &type, NULL);
	problem_set(problem, EEXIST, "%s holds a %s of type %s; --force erases it", device->path,
		    is_table ? "partition table" : "file system or volume", type);
	return -EEXIST;
}

static int signatures_visit(blkid_probe probe, const struct device *device, bool wipe,
			    struct problem *problem)
{
	int result = blkid_probe_set_device(probe, device->fd, 0, 0);

	blkid_probe_enable_superblocks(probe, 1);
	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_MAGIC |
							 BLKID_SUBLKS_BADCSUM);
	blkid_probe_enable_partitions(probe, 1);
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_MAGIC | BLKID_PARTS_FORCE_GPT);
	while (!result && !(result = blkid_do_probe(probe))) {
		if (!wipe)
			return signature_refuse(probe, device, problem);
		result = blkid_do_wipe(probe, 0);
	}
	if (result > 0)
		return 0;
	problem_set(problem, EIO, "%s cannot be %s other file systems", device->path,
		    wipe ? "cleared of" : "searched for");
	return -EIO;
}

int signatures_clear(const struct device *device, bool wipe, struct problem *problem)
{
	const int flags = fcntl(device->fd, F_GETFL);
	blkid_probe probe = blkid_new_probe();
	int error;

	ASSERT(probe);
	/* libblkid's reads are not aligned, and must not come from what was cached long ago. */
	fcntl(device->fd, F_SETFL, flags & ~O_DIRECT);
	posix_fadvise(device->fd, 0, 0, POSIX_FADV_DONTNEED);
	error = signatures_visit(probe, device, wipe, problem);
	blkid_free_probe(probe);
	fcntl(device->fd, F_SETFL, flags);
	return error;
}
