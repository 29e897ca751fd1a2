/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Which spans to ask for, to read millions of keys in order. For each page etcd walks all that is
 * left of its span, so a tour keeps each span to a few pages' worth.
 */
#ifndef ETLM_FS_CHECK_TOUR_H
#define ETLM_FS_CHECK_TOUR_H

#include "etcd/txn.h"

#define TOUR_PAGE_KEYS 8192

struct tour {
	struct etcd_span span; /* to read next, with that limit; .key is NULL at the end */
	struct arena *arena;
	size_t floor, depth; /* the span's keys share .depth bytes, and all the tour's .floor */
};

/* Of the keys that start with @prefix, which ends in '/'. */
void tour_init(struct tour *tour, const char *prefix);
void tour_fini(struct tour *tour);
void tour_move_on(struct tour *tour, const struct etcd_result *page);

#endif
