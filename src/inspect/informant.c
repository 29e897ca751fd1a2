// SPDX-License-Identifier: Apache-2.0
#include "inspect/informant.h"

struct informant *informant_start(const struct config *config)
{
	(void)config;
	return NULL;
}

void informant_stop(struct informant *informant)
{
	(void)informant;
}
