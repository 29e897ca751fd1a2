/* SPDX-License-Identifier: Apache-2.0 */
/* The first block of a volume's device, which says whose device it is. */
#ifndef ETLM_FS_FORMAT_LABEL_H
#define ETLM_FS_FORMAT_LABEL_H

#include "fs/format/records.h"

/* No file gets these, so no file's bytes can pass for the signature of another file system. */
#define FS_LABEL_BLOCKS 256
/* As for any cluster's name. */
#define FS_MAX_VOLUME_BYTES 32

struct fs_label {
	char uuid[UUID_TEXT_BYTES];
	char volume[FS_MAX_VOLUME_BYTES + 1];
	uint64_t blocks;
	bool finished; /* by mkfs; until then nothing mounts it */
};

bool fs_volume_name_valid(const char *name);

void fs_encode_label(const struct fs_label *label, unsigned char block[FS_BLOCK_BYTES]);
/*
 * 0; -ENODATA if the block holds no label; -EUCLEAN for a damaged one; -EPROTONOSUPPORT for one
 * of a newer @version.
 */
int fs_parse_label(const unsigned char block[FS_BLOCK_BYTES], unsigned *version,
		   struct fs_label *label);

/* Why the device with @label is not the one that etcd's @super describes, or NULL. */
const char *fs_label_mismatch(struct arena *arena, const struct fs_label *label,
			      const struct fs_super *super);

#endif
