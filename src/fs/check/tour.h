/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Which spans to ask for, to read millions of keys in order. For each page etcd walks all that is
 * left of its span, and commits wait meanwhile. So a tour keeps most spans to a few pages' worth,
 * and cuts the large tables into slices that no span crosses.
 */
#ifndef ETLM_FS_CHECK_TOUR_H
#define ETLM_FS_CHECK_TOUR_H

#include "fs/format/records.h"

#define TOUR_PAGE_KEYS 8192

struct tour {
	struct etcd_span span; /* to read next, with that limit; .key is NULL at the end */
	struct arena *arena;
	const char *prefix; /* of the volume's tables */
	uint64_t inodes, blocks;
	size_t table;	     /* of the next cut, */
	uint64_t cut;	     /* and its number */
	bool is_cut;	     /* the span ends there */
	size_t floor, depth; /* the span's keys share .depth bytes, and all the tour's .floor */
};

/*
 * Of the keys that start with @top, which ends in '/'. @prefix is the volume's, and outlives the
 * tour. @next_inode is what a read of FS_NEXT_INODE has found; a wrong one only costs time.
 */
void tour_init(struct tour *tour, const char *top, const char *prefix, const struct fs_super *super,
	       const struct etcd_result *next_inode);
void tour_fini(struct tour *tour);
void tour_move_on(struct tour *tour, const struct etcd_result *page);

#endif
