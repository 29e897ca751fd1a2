// SPDX-License-Identifier: Apache-2.0
#include "inspect/pile.h"

#include <stdlib.h>

#include "base/must.h"

struct candidate {
	const struct use *use;
	bool asked;  /* the same for all uses of a lock */
	size_t rank; /* puts the byte ranges that block a peer before the rest */
};

void pile_fini(struct pile *pile)
{
	free(pile->uses);
}

void pile_add(struct pile *pile, const struct use *use)
{
	if (pile->count < PILE_MAX_USES)
		*APPEND(pile->uses, pile->count) = *use;
	else
		pile->overflowed = true;
}

bool pile_is_asked(const struct pile *pile, const struct use *use)
{
	return question_rank(pile->question, &use->id, use->bytes) < pile->question->count;
}

struct use *pile_find(const struct pile *pile, const struct use *like)
{
	for (size_t i = 0; i < pile->count; i++) {
		struct use *use = &pile->uses[i];

		if (use->task.pid == like->task.pid && use->role == like->role &&
		    !lock_id_compare(&use->id, &like->id) &&
		    (use->role != ROLE_HOLDS || use_holds_alike(use, like)))
			return use;
	}
	return NULL;
}

/* Within a lock and a role, GFS2's order stays: the longest wait is first. */
static int candidate_order(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = a->asked != b->asked ? b->asked - a->asked
					 : lock_id_compare(&a->use->id, &b->use->id);

	if (order)
		return order;
	if (a->use->role != b->use->role)
		return (int)a->use->role - (int)b->use->role;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return ORDER(a->use, b->use);
}

/* Whether its task both holds one lock and waits for another. @uses has the other role. */
static bool is_link(const struct use *use, const struct use *const *uses, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (use_stalls(use, uses[i]) || use_stalls(uses[i], use))
			return true;
	return false;
}

static struct candidate *pile_sort(const struct pile *pile)
{
	const struct question *question = pile->question;
	struct candidate *candidates = must_calloc(pile->count, sizeof(*candidates));

	for (size_t i = 0; i < pile->count; i++) {
		const struct use *use = &pile->uses[i];

		candidates[i] = (struct candidate){
			.use = use,
			.asked = question_rank(question, &use->id, etlm_whole_file(ETLM_EX)) <
				 question->count,
			.rank = question_rank(question, &use->id, use->bytes),
		};
	}
	qsort(candidates, pile->count, sizeof(*candidates), candidate_order);
	return candidates;
}

void pile_select(const struct pile *pile, struct evidence *evidence)
{
	struct candidate *candidates = pile_sort(pile);
	const struct use **holds = NULL, **waits = NULL;
	size_t hold_count = 0, wait_count = 0, alike = 0, i;
	struct use *last = NULL;

	for (i = 0; i < pile->count; i++) {
		if (pile->uses[i].task.pid && pile->uses[i].role == ROLE_HOLDS)
			*APPEND(holds, hold_count) = &pile->uses[i];
		else if (pile->uses[i].task.pid)
			*APPEND(waits, wait_count) = &pile->uses[i];
	}
	for (i = 0; i < pile->count; i++) {
		const struct use *use = candidates[i].use;

		if (!last || last->role != use->role || lock_id_compare(&last->id, &use->id))
			alike = 0;
		if (alike++ >= PILE_KEPT_PER_LOCK &&
		    !(use->role == ROLE_HOLDS ? is_link(use, waits, wait_count)
					      : is_link(use, holds, hold_count))) {
			last->more++;
			continue;
		}
		if (evidence->count == EVIDENCE_MAX_USES)
			break;
		last = &evidence->uses[evidence->count++];
		*last = *use;
	}
	if (i < pile->count || pile->overflowed)
		evidence_complain(evidence, "it has more holders and waiters than fit an answer");
	free(waits);
	free(holds);
	free(candidates);
}
