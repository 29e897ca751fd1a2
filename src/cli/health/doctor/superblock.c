// SPDX-License-Identifier: Apache-2.0
#include "cli/health/doctor/superblock.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The largest block and sector, and so fit for direct reads of any disk. */
#define WINDOW_BYTES 65536
#define JOURNAL_INDEX "jindex"
#define DOT_ENTRIES 2

struct reader {
	alignas(4096) char window[WINDOW_BYTES];
	int fd, error;
	uint32_t block_bytes;
};

/* The metadata at @offset, which is good until the next read; or NULL. */
static const void *read_metadata(struct reader *reader, uint64_t offset, uint32_t type)
{
	const struct gfs2_meta_header *header = (void *)(reader->window + offset % WINDOW_BYTES);

	memset(reader->window, 0, WINDOW_BYTES);
	if (pread(reader->fd, reader->window, WINDOW_BYTES,
		  (off_t)(offset - offset % WINDOW_BYTES)) < 0) {
		reader->error = -errno;
		return NULL;
	}
	return be32toh(header->mh_magic) == GFS2_MAGIC && be32toh(header->mh_type) == type ? header
											   : NULL;
}

static const struct gfs2_dinode *read_inode(struct reader *reader, const struct gfs2_inum *number)
{
	return read_metadata(reader, be64toh(number->no_addr) * reader->block_bytes,
			     GFS2_METATYPE_DI);
}

/* The master directory fits in its inode's block, unless blocks are of 512 bytes. */
static bool find_journal_index(const struct gfs2_dinode *master, uint32_t block_bytes,
			       struct gfs2_inum *found)
{
	const size_t name_bytes = strlen(JOURNAL_INDEX);
	struct gfs2_dirent entry;

	if (be32toh(master->di_flags) & GFS2_DIF_EXHASH)
		return false;
	for (size_t offset = sizeof(*master); offset + sizeof(entry) + name_bytes <= block_bytes;
	     offset += be16toh(entry.de_rec_len)) {
		const char *bytes = (const char *)master + offset;

		memcpy(&entry, bytes, sizeof(entry));
		*found = entry.de_inum;
		if (be16toh(entry.de_name_len) == name_bytes &&
		    memcmp(bytes + sizeof(entry), JOURNAL_INDEX, name_bytes) == 0)
			return true;
		if (!entry.de_rec_len)
			break;
	}
	return false;
}

static unsigned count_journals(struct reader *reader, struct gfs2_inum number)
{
	uint32_t size = reader->block_bytes;
	const struct gfs2_dinode *inode;

	if (size < GFS2_BASIC_BLOCK || size > WINDOW_BYTES || size & (size - 1))
		return 0;
	inode = read_inode(reader, &number);
	if (!inode || !find_journal_index(inode, size, &number))
		return 0;
	inode = read_inode(reader, &number);
	return inode && be32toh(inode->di_entries) > DOT_ENTRIES
		       ? be32toh(inode->di_entries) - DOT_ENTRIES
		       : 0;
}

int superblock_read(const char *device, struct superblock *superblock)
{
	const struct gfs2_sb *found;
	struct reader reader;
	struct stat status;

	*superblock = (struct superblock){ 0 };
	if (stat(device, &status))
		return -errno;
	/* Past a disk's page cache, which knows nothing of what other nodes have written. */
	reader.fd = open(device, O_RDONLY | O_CLOEXEC | (S_ISBLK(status.st_mode) ? O_DIRECT : 0));
	if (reader.fd < 0)
		return -errno;
	reader.error = -EMEDIUMTYPE;
	found = read_metadata(&reader, GFS2_SB_ADDR * GFS2_BASIC_BLOCK, GFS2_METATYPE_SB);
	if (found) {
		memcpy(superblock->protocol, found->sb_lockproto, GFS2_LOCKNAME_LEN);
		memcpy(superblock->table, found->sb_locktable, GFS2_LOCKNAME_LEN);
		reader.block_bytes = be32toh(found->sb_bsize);
		superblock->journals = count_journals(&reader, found->sb_master_dir);
	}
	close(reader.fd);
	return found ? 0 : reader.error;
}
