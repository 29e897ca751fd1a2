/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A claim that is kept for long. Nearly all give their whole range one mode, and those share their
 * memory. A kept claim is never NULL, and never changed in place.
 */
#ifndef ETLM_LOCK_KEPT_CLAIM_H
#define ETLM_LOCK_KEPT_CLAIM_H

#include "etlm_claim.h"

extern const struct etlm_claim no_claim;

/* Replaces *@kept with a copy of @claim. With &no_claim, that leaves nothing to free. */
void claim_keep(const struct etlm_claim **kept, const struct etlm_claim *claim);

#endif
