/* SPDX-License-Identifier: Apache-2.0 */
/* Random calls, most of which make sense in the reference's present state. */
#ifndef ETLM_TEST_FS_SIM_WHIM_H
#define ETLM_TEST_FS_SIM_WHIM_H

#include "fs_sim/reference.h"

/* Each run has its own. */
struct taste {
	unsigned names;	       /* how many different ones it uses */
	unsigned data_percent; /* of its calls */
	uint64_t spots[3];     /* around which it reads and writes */
};

struct taste taste_choose(void);
/* Strings and bytes come from the arena. */
struct call whim_call(const struct taste *taste, const struct reference *reference, unsigned node,
		      struct arena *arena);

#endif
