// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/options.h"

#include "etcd/schema.h"
#include "inspect/question.h"

#define MIN_PATIENCE_MS 100

const char *option_volume(const struct invocation *invocation)
{
	const char *volume = invocation_option(invocation, "volume");

	if (volume && !schema_name_valid(volume))
		invocation_refuse("no volume can be named", volume);
	return volume;
}

unsigned option_patience_ms(const struct invocation *invocation)
{
	unsigned ms = invocation_duration_ms(invocation, "patience", MIN_PATIENCE_MS,
					     QUESTION_MAX_BUDGET_MS);

	return ms ? ms : DEFAULT_PATIENCE_MS;
}
