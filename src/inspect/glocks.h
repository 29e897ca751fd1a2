/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reads GFS2's dump of a volume's glocks, line by line, and piles up those that matter: the ones
 * that are asked about, waited for or being recalled, and a freeze. No I/O.
 */
#ifndef ETLM_INSPECT_GLOCKS_H
#define ETLM_INSPECT_GLOCKS_H

#include "inspect/pile.h"

/* Starts zeroed, but for the first two. */
struct glocks {
	struct pile *pile;
	const char *volume;
	struct use glock; /* the latest; without a type before the first */
	size_t first;	  /* of its uses in the pile */
	bool matters;
};

void glocks_take_line(struct glocks *glocks, const char *line);
void glocks_finish(struct glocks *glocks);

#endif
