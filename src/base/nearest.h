/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the word that a mistyped one was meant to be. */
#ifndef ETLM_BASE_NEAREST_H
#define ETLM_BASE_NEAREST_H

#include <stddef.h>

struct nearest {
	const char *typed;
	const char *word; /* the best offer so far; NULL while none is close */
	size_t distance;
};

/* @word must outlive the search. Letter case does not count. */
void nearest_offer(struct nearest *nearest, const char *word);

#endif
