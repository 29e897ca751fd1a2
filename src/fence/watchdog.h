/* SPDX-License-Identifier: Apache-2.0 */
/* Feeds the watchdog while a quorum vouches for this node. docs/fencing.md has the timing. */
#ifndef ETLM_FENCE_WATCHDOG_H
#define ETLM_FENCE_WATCHDOG_H

#include "fence/site.h"
#include "fence/waiting.h"

struct watchdog;

/* Takes over from an earlier daemon whose volumes are still mounted. */
struct watchdog *watchdog_new(const struct config *config, const struct site *site,
			      const struct flag *closing);
/* Once @closing is raised. A device that is in use stays armed. */
void watchdog_free(struct watchdog *watchdog);

/* Never blocks. */
void watchdog_vouch(struct watchdog *watchdog, uint64_t asked_ms);

/*
 * Any thread. Waits for a fresh vouch and arms the device. Returns how long after its doom this
 * node is sure to be reset, in ms, or a negative errno.
 */
int watchdog_get(struct watchdog *watchdog, const char *volume);
/* Any thread. Disarms the device after its last volume. */
void watchdog_put(struct watchdog *watchdog, const char *volume);
/*
 * Any thread. If @volume uses the device, nothing disarms it again in this boot: peers may be
 * waiting for it to fire, and will then take all of this machine's writes to have stopped.
 */
void watchdog_doom(struct watchdog *watchdog, const char *volume);

#endif
