// SPDX-License-Identifier: Apache-2.0
#include "fs/format/label.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "etcd/schema.h"

#define MAGIC "etlmfs\r\n"
#define MAGIC_BYTES 8

/* Little-endian, and within one sector, so that a write cannot tear it. */
struct stored_label {
	char magic[MAGIC_BYTES];
	uint32_t version;
	uint32_t finished;
	uint64_t blocks;
	char uuid[40];
	char volume[40];
	char zeros[400];
	uint64_t sum; /* every version keeps the magic, the version and this in place */
};

_Static_assert(sizeof(struct stored_label) == 512, "a label is one sector");

static uint64_t label_sum(const struct stored_label *stored)
{
	return htole64(XXH3_64bits(stored, offsetof(struct stored_label, sum)));
}

bool fs_volume_name_valid(const char *name)
{
	return strlen(name) <= FS_MAX_VOLUME_BYTES && schema_name_valid(name) && !strchr(name, '.');
}

void fs_encode_label(const struct fs_label *label, unsigned char block[FS_BLOCK_BYTES])
{
	struct stored_label stored = {
		.version = htole32(FS_FORMAT_VERSION),
		.finished = htole32(label->finished),
		.blocks = htole64(label->blocks),
	};

	memcpy(stored.magic, MAGIC, MAGIC_BYTES);
	memcpy(stored.uuid, label->uuid, strlen(label->uuid));
	memcpy(stored.volume, label->volume, strlen(label->volume));
	stored.sum = label_sum(&stored);
	memset(block, 0, FS_BLOCK_BYTES);
	memcpy(block, &stored, sizeof(stored));
}

int fs_parse_label(const unsigned char block[FS_BLOCK_BYTES], unsigned *version,
		   struct fs_label *label)
{
	unsigned char again[FS_BLOCK_BYTES];
	struct stored_label stored;

	memcpy(&stored, block, sizeof(stored));
	*version = le32toh(stored.version);
	if (memcmp(stored.magic, MAGIC, MAGIC_BYTES) != 0)
		return -ENODATA;
	if (stored.sum != label_sum(&stored))
		return -EUCLEAN;
	if (*version > FS_FORMAT_VERSION)
		return -EPROTONOSUPPORT;

	*label = (struct fs_label){ .blocks = le64toh(stored.blocks), .finished = stored.finished };
	memcpy(label->uuid, stored.uuid, sizeof(label->uuid) - 1);
	memcpy(label->volume, stored.volume, sizeof(label->volume) - 1);
	fs_encode_label(label, again);
	if (memcmp(again, block, sizeof(stored)) != 0 || !schema_name_valid(label->uuid) ||
	    !fs_volume_name_valid(label->volume) || label->blocks <= FS_LABEL_BLOCKS ||
	    label->blocks > FS_MAX_BLOCKS)
		return -EUCLEAN;
	return 0;
}

const char *fs_label_mismatch(struct arena *arena, const struct fs_label *label,
			      const struct fs_super *super)
{
	if (strcmp(label->uuid, super->uuid) != 0)
		return arena_printf(arena,
				    "the device has UUID %s, but etcd's volume \"%s\" has UUID %s",
				    label->uuid, label->volume, super->uuid);
	if (label->blocks != super->blocks)
		return arena_printf(arena,
				    "the label counts %" PRIu64 " blocks, but etcd counts %" PRIu64,
				    label->blocks, super->blocks);
	return NULL;
}
