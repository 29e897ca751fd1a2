/* SPDX-License-Identifier: Apache-2.0 */
/* A model of a watchdog device, which rounds any timeout to DOG_TIMEOUT_S. */
#ifndef ETLM_TEST_FENCE_DOG_H
#define ETLM_TEST_FENCE_DOG_H

#include <stdatomic.h>
#include <stdbool.h>

#include "fence/watchdog_io.h"

#define DOG_TIMEOUT_S 3

struct dog {
	atomic_bool armed, disarming;
	atomic_uint feedings; /* as on Linux, opening and closing count */
};

extern struct dog dog;
extern const struct watchdog_io dog_io;

#endif
