/* SPDX-License-Identifier: Apache-2.0 */
/* All the uses that a search has turned up, and the choice of those that fit an answer. No I/O. */
#ifndef ETLM_INSPECT_PILE_H
#define ETLM_INSPECT_PILE_H

#include "inspect/evidence.h"

#define PILE_MAX_USES 16384
/* Of one lock, in one role. Beyond these, only links of a chain are kept. */
#define PILE_KEPT_PER_LOCK 8

/* Starts zeroed, but for the question. */
struct pile {
	const struct question *question;
	struct use *uses;
	size_t count;
	bool overflowed;
};

void pile_fini(struct pile *pile);

void pile_add(struct pile *pile, const struct use *use);
bool pile_is_asked(const struct pile *pile, const struct use *use);
/* A use with the same lock, role and pid, or NULL. A hold must have the same bytes, too. */
struct use *pile_find(const struct pile *pile, const struct use *like);

/* Adds the most telling uses to @evidence: those of the locks that were asked about come first. */
void pile_select(const struct pile *pile, struct evidence *evidence);

#endif
