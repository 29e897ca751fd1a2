// SPDX-License-Identifier: Apache-2.0
/* Gives etlmd, through --wrap, a lease that no busy machine outlasts, and so no use for a keeper.
 */
#include "daemon/reactor.h"

#define LONG_TTL_S 600

typedef struct reactor *open_fn(uv_loop_t *loop, const struct node_options *options,
				const struct reactor_parts *parts);

open_fn open_as_usual __asm__("__real_reactor_open");
open_fn open_with_long_lease __asm__("__wrap_reactor_open");
void keep_nothing(void) __asm__("__wrap_keeper_loop_run");

struct reactor *open_with_long_lease(uv_loop_t *loop, const struct node_options *options,
				     const struct reactor_parts *parts)
{
	static struct node_options patient;

	patient = *options;
	patient.lease_s = LONG_TTL_S;
	return open_as_usual(loop, &patient, parts);
}

void keep_nothing(void)
{
}
