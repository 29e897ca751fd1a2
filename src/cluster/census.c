// SPDX-License-Identifier: Apache-2.0
#include "cluster/census.h"

#include <stdio.h>
#include <stdlib.h>

struct doom doom_stopped(const struct doom *doom, const char *by)
{
	struct doom stopped = *doom;

	stopped.stopped = true;
	snprintf(stopped.stopped_by, sizeof(stopped.stopped_by), "%s", by);
	return stopped;
}

void census_fini(struct census *census)
{
	free(census->members);
	free(census->dooms);
	free(census->locks);
	*census = (struct census){ 0 };
}

const struct member *census_member(const struct census *census, const struct node_name *node)
{
	for (size_t i = 0; i < census->member_count; i++)
		if (node_is(&census->members[i].identity.node, node))
			return &census->members[i];
	return NULL;
}

const struct doom *census_doom(const struct census *census, const struct identity *boot)
{
	for (size_t i = 0; i < census->doom_count; i++)
		if (identity_is(&census->dooms[i].victim, boot))
			return &census->dooms[i];
	return NULL;
}

const struct fence_lock *census_lock(const struct census *census, const struct node_name *victim)
{
	for (size_t i = 0; i < census->lock_count; i++)
		if (node_is(&census->locks[i].victim, victim))
			return &census->locks[i];
	return NULL;
}

bool census_has(const struct census *census, const struct identity *boot)
{
	const struct member *member = census_member(census, &boot->node);

	return member && identity_is(&member->identity, boot) && !census_doom(census, boot);
}

bool census_knows_stopped(const struct census *census, const struct identity *boot)
{
	const struct member *member = census_member(census, &boot->node);
	const struct doom *doom = census_doom(census, boot);

	return (doom && doom->stopped) || (member && identity_replaces(&member->identity, boot));
}

bool census_knows_cut_off(const struct census *census, const struct identity *boot)
{
	const struct doom *doom = census_doom(census, boot);

	return (doom && doom->shut_out) || census_knows_stopped(census, boot);
}

bool census_shuts_out(const struct census *census)
{
	for (size_t i = 0; i < census->doom_count; i++)
		if (!census_knows_stopped(census, &census->dooms[i].victim))
			return true;
	return census->damaged;
}
