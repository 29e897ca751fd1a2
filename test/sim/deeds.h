/* SPDX-License-Identifier: Apache-2.0 */
/* Which node owns which bytes by etcd's keys, and the invariants about that. */
#ifndef ETLM_TEST_SIM_DEEDS_H
#define ETLM_TEST_SIM_DEEDS_H

#include "etcd/schema.h"
#include "lock/batch.h"
#include "table/table.h"

/* One volume's at one revision. Starts zeroed. */
struct deeds {
	struct deed *items;
	size_t count;
};

void deeds_fini(struct deeds *deeds);

enum parsed deeds_add_claim(struct deeds *deeds, const char *prefix, const struct etcd_kv *kv);
void deeds_add_grants(struct deeds *deeds, const struct wait_list *waits);

void deeds_check_exclusion(const struct deeds *deeds);
/* The table's owners hold only what it caches, and it caches only what its node owns. */
void deeds_check_kernel(const struct deeds *deeds, struct table *table, unsigned node);

#endif
