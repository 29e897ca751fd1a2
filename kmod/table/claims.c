// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* Claims: the names that this node grants by itself. They change only when the daemon says so. */
#include "internal.h"

static struct table_range *range_find(struct table *table, struct etlm_name name)
{
	return range_at(index_find(&table->ranges, etlm_range_of(name)));
}

static struct table_range *range_get(struct table *table, struct etlm_name name)
{
	struct table_range *range = range_find(table, name);

	if (range)
		return range;
	range = table_alloc(sizeof(*range));
	INIT_LIST_HEAD(&range->unsent);
	range->by_name.key = etlm_range_of(name);
	index_add(&table->ranges, &range->by_name);
	return range;
}

void claim_free(struct table *table, struct table_range *range)
{
	list_del_init(&range->unsent);
	index_remove(&table->ranges, &range->by_name);
	table_free(range->words);
	table_free(range);
}

/* Notes that the name is now held in @mode under the claim, if the claim goes that far. */
bool claim_try_hold(struct table *table, struct etlm_name name, unsigned int mode)
{
	unsigned int offset = etlm_range_offset(name);
	struct table_range *range;
	struct range_word word;

	if (!etlm_claimable(name))
		return false;
	range = range_find(table, name);
	if (!range)
		return mode == ETLM_NL;
	word = range_read(range, offset / 64);
	if (!etlm_covers(etlm_claim_word_get(word.shared, word.exclusive, offset), mode))
		return false;
	etlm_claim_word_set(&word.held_shared, &word.held_exclusive, offset, mode);
	range_write(range, offset / 64, word);
	if (mode == ETLM_EX && offset >= range->tail)
		range->tail = offset + 1;
	range->used = true;
	return true;
}

void claim_widen(struct table *table, const struct etlm_range_claim *more)
{
	struct table_range *range = range_get(table, more->name);

	trace_etlm_widen(&table->mount, &range->by_name.key);
	for (unsigned int index = 0; index < ETLM_RANGE_WORDS; index++) {
		struct range_word word = range_read(range, index);

		word.exclusive |= more->claim.exclusive[index];
		word.shared |= more->claim.shared[index] | word.exclusive;
		range_write(range, index, word);
	}
	range->used = true;
}

static unsigned int range_held(const struct table_range *range, unsigned int offset)
{
	struct range_word word = range_read(range, offset / 64);

	return etlm_claim_word_get(word.held_shared, word.held_exclusive, offset);
}

void claim_recall(struct table *table, struct etlm_name name, unsigned int mode)
{
	struct table_range *range = range_find(table, name);
	unsigned int offset = etlm_range_offset(name);
	struct range_word word;

	if (!range)
		return;
	trace_etlm_recall(&table->mount, &name, mode);
	if (!etlm_compatible(range_held(range, offset), mode))
		lock_make_exact(table, lock_at(index_find(&table->locks_by_name, name)));
	word = range_read(range, offset / 64);
	etlm_claim_word_set(&word.shared, &word.exclusive, offset, range_held(range, offset));
	range_write(range, offset / 64, word);
}

void claim_shrink(struct table *table, const struct etlm_note *order)
{
	struct table_range *range = range_get(table, order->name);
	unsigned int end = range->tail;

	trace_etlm_shrink(&table->mount, &range->by_name.key, order->mode);
	if (!order->spare_tail || etlm_range_offset(order->name) >= end) {
		end = ETLM_RANGE_NAMES;
		range->tail = 0;
	}
	for (unsigned int index = 0; index * 64 < end; index++) {
		__u64 spared = end - index * 64 < 64 ? ~0ULL << (end % 64) : 0;
		struct range_word word = range_read(range, index);

		word.exclusive &= word.held_exclusive | spared;
		if (order->mode == ETLM_NL)
			word.shared &= word.held_shared | spared;
		range_write(range, index, word);
	}
	range->claim_unsent = true;
	report_range(table, range);
}

void table_sweep(struct table *table)
{
	files_sweep(table);
	index_for_each(node, &table->ranges) {
		struct table_range *range = range_at(node);

		range_trim(range);
		if (!range->used && !range_holds_any(range)) {
			range->idle_unsent = true;
			report_range(table, range);
		}
		range->used = false;
	}
}
