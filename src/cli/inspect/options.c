// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/options.h"

#include "inspect/question.h"

#define MIN_PATIENCE_MS 100

unsigned option_patience_ms(const struct invocation *invocation)
{
	return invocation_duration_ms(invocation, "patience", MIN_PATIENCE_MS,
				      QUESTION_MAX_BUDGET_MS, DEFAULT_PATIENCE_MS);
}
