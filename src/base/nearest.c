// SPDX-License-Identifier: Apache-2.0
#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define MAX_LETTERS 64

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours. */
static size_t count_edits(const char *a, size_t a_size, const char *b, size_t b_size)
{
	unsigned char edits[MAX_LETTERS + 1][MAX_LETTERS + 1] = { 0 };

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			size_t best = i + j;

			if (i && j)
				best = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
					   edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = MIN(best, edits[i - 2][j - 2] + 1U);
			edits[i][j] = best;
		}
	}
	return edits[a_size][b_size];
}

void nearest_offer(struct nearest *nearest, const char *word)
{
	size_t typed_size = strlen(nearest->typed), size = strlen(word), distance;
	size_t shorter = MIN(typed_size, size), longer = MAX(typed_size, size);
	bool abbreviates = shorter > 2 && strncasecmp(nearest->typed, word, shorter) == 0;

	if (longer > MAX_LETTERS)
		return;
	distance = count_edits(nearest->typed, typed_size, word, size);
	if ((abbreviates || 3 * distance <= longer + 1) &&
	    (!nearest->word || distance < nearest->distance)) {
		nearest->word = word;
		nearest->distance = distance;
	}
}
