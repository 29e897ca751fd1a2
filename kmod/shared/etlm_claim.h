/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* A claim gives each name in an aligned range one of three modes: NL (none), PR or EX. */
#ifndef ETLM_CLAIM_H
#define ETLM_CLAIM_H

#include "etlm_mode.h"

#define ETLM_RANGE_NAMES 4096U
#define ETLM_RANGE_WORDS (ETLM_RANGE_NAMES / 64)

/* Every bit of .exclusive is set in .shared too. */
struct etlm_claim {
	__u64 shared[ETLM_RANGE_WORDS];
	__u64 exclusive[ETLM_RANGE_WORDS];
};

static inline unsigned int etlm_range_offset(struct etlm_name name)
{
	return name.number % ETLM_RANGE_NAMES;
}

/* A range goes by its first name. */
static inline struct etlm_name etlm_range_of(struct etlm_name name)
{
	name.number -= etlm_range_offset(name);
	return name;
}

/* The least mode of a claim that covers @mode. */
static inline unsigned int etlm_claim_mode_for(unsigned int mode)
{
	if (mode == ETLM_NL)
		return ETLM_NL;
	return etlm_covers(ETLM_PR, mode) ? ETLM_PR : ETLM_EX;
}

/* These two take the pair of words that @offset falls in. */
static inline unsigned int etlm_claim_word_get(__u64 shared, __u64 exclusive, unsigned int offset)
{
	__u64 bit = 1ULL << (offset % 64);

	if (exclusive & bit)
		return ETLM_EX;
	return shared & bit ? ETLM_PR : ETLM_NL;
}

static inline void etlm_claim_word_set(__u64 *shared, __u64 *exclusive, unsigned int offset,
				       unsigned int mode)
{
	__u64 bit = 1ULL << (offset % 64);

	mode = etlm_claim_mode_for(mode);
	*shared = (*shared & ~bit) | (mode != ETLM_NL ? bit : 0);
	*exclusive = (*exclusive & ~bit) | (mode == ETLM_EX ? bit : 0);
}

static inline unsigned int etlm_claim_get(const struct etlm_claim *claim, unsigned int offset)
{
	return etlm_claim_word_get(claim->shared[offset / 64], claim->exclusive[offset / 64],
				   offset);
}

static inline void etlm_claim_set(struct etlm_claim *claim, unsigned int offset, unsigned int mode)
{
	etlm_claim_word_set(&claim->shared[offset / 64], &claim->exclusive[offset / 64], offset,
			    mode);
}

static inline void etlm_claim_add(struct etlm_claim *claim, const struct etlm_claim *more)
{
	for (unsigned int word = 0; word < ETLM_RANGE_WORDS; word++) {
		claim->shared[word] |= more->shared[word] | more->exclusive[word];
		claim->exclusive[word] |= more->exclusive[word];
	}
}

static inline bool etlm_claim_empty(const struct etlm_claim *claim)
{
	for (unsigned int word = 0; word < ETLM_RANGE_WORDS; word++)
		if (claim->shared[word])
			return false;
	return true;
}

#endif
