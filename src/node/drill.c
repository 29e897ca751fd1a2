// SPDX-License-Identifier: Apache-2.0
/*
 * Tries the ways to fence a peer without fencing it. It runs here rather than in etlm so that it
 * has the daemon's own configuration, credentials and sandbox.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/must.h"
#include "base/nearest.h"
#include "node/internal.h"

void drill_fini(struct drill *drill)
{
	free(drill->targets);
	free(drill->results);
}

static void drill_add_targets(struct drill *drill, const struct volume *volume,
			      struct nearest *nearest)
{
	for (unsigned slot = 1; slot <= volume->roster.last_slot; slot++) {
		const struct tenant *owner = &volume->roster.slots[slot].owner;
		struct fence_job job = volume_job(volume, FENCE_DRILL);

		if (!volume->roster.slots[slot].taken || slot == volume->mount.slot)
			continue;
		nearest_offer(nearest, owner->identity.node.text);
		job.victim = owner->identity;
		job.handle = owner->handle;
		if (node_is(&job.victim.node, &drill->status.victim))
			*APPEND(drill->targets, drill->target_count) = job;
	}
}

static void drill_advance(struct node *node)
{
	struct drill *drill = &node->drill;

	drill->status.running = drill->next_target < drill->target_count;
	if (drill->status.running)
		node->driver->to_fencer(node->driver, &drill->targets[drill->next_target]);
}

struct problem node_start_drill(struct node *node, const struct node_name *victim)
{
	struct drill drill = { .status = { .serial = node->drill.status.serial + 1,
					   .victim = *victim } };
	struct nearest nearest = { .typed = victim->text };
	struct problem problem = { 0 };

	if (session_standing(&node->session) != STANDING_GOOD)
		return node->problem;
	if (node->drill.status.running)
		problem_set(&problem, EBUSY, "a drill against %s is still running",
			    node->drill.status.victim.text);
	else if (node_is(victim, &node->options.self.node))
		problem_set(&problem, EINVAL, "a node never fences itself; run this on a peer");
	if (problem.error)
		return problem;

	for (const struct volume *volume = node->volumes; volume; volume = volume->next)
		if (volume->mount.generation && !volume->closed && !volume->roster.damaged)
			drill_add_targets(&drill, volume, &nearest);
	if (!drill.target_count) {
		problem_set(&problem, ENOENT, "node \"%s\" shares no volume with this node%s%s",
			    victim->text, nearest.word ? "; the nearest that does is " : "",
			    nearest.word ? nearest.word : "");
		return problem;
	}
	drill_fini(&node->drill);
	node->drill = drill;
	drill_advance(node);
	return problem;
}

void drill_take_job(struct node *node, const struct fence_job *job)
{
	struct drill *drill = &node->drill;

	*APPEND(drill->results, drill->status.result_count) = *job;
	drill->status.results = drill->results;
	if (job->has_more)
		drill->targets[drill->next_target].tries++;
	else
		drill->next_target++;
	drill_advance(node);
}

struct drill_status node_drill_status(const struct node *node)
{
	return node->drill.status;
}
