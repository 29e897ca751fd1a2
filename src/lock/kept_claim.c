// SPDX-License-Identifier: Apache-2.0
#include "lock/kept_claim.h"

#include <stdlib.h>
#include <string.h>

#include "base/must.h"

const struct etlm_claim no_claim;
static const struct etlm_claim all_shared = { .shared = { [0 ... ETLM_RANGE_WORDS - 1] = ~0ULL } };
static const struct etlm_claim all_exclusive = {
	.shared = { [0 ... ETLM_RANGE_WORDS - 1] = ~0ULL },
	.exclusive = { [0 ... ETLM_RANGE_WORDS - 1] = ~0ULL },
};
static const struct etlm_claim *const uniform[] = { &no_claim, &all_shared, &all_exclusive };

static const struct etlm_claim *claim_copy(const struct etlm_claim *claim)
{
	for (size_t i = 0; i < ARRAY_SIZE(uniform); i++)
		if (!memcmp(claim, uniform[i], sizeof(*claim)))
			return uniform[i];
	return memcpy(must_resize(NULL, 1, sizeof(*claim)), claim, sizeof(*claim));
}

void claim_keep(const struct etlm_claim **kept, const struct etlm_claim *claim)
{
	const struct etlm_claim *old = *kept;

	*kept = claim_copy(claim);
	for (size_t i = 0; i < ARRAY_SIZE(uniform); i++)
		if (old == uniform[i])
			return;
	free((void *)old);
}
