// SPDX-License-Identifier: Apache-2.0
#include "inspect/question.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "etcd/schema.h"

static bool interest_matches(const struct interest *interest, const struct lock_id *id,
			     struct etlm_extent bytes)
{
	const struct lock_id *wanted = &interest->id;

	return wanted->name.number == id->name.number && wanted->name.type == id->name.type &&
	       (!wanted->volume[0] || strcmp(wanted->volume, id->volume) == 0) &&
	       (id->name.type != ETLM_PLOCK || etlm_extent_conflicts(interest->bytes, bytes));
}

bool question_add(struct question *question, const struct interest *interest)
{
	for (size_t i = 0; i < question->count; i++)
		if (memcmp(&question->interests[i], interest, sizeof(*interest)) == 0)
			return true;
	if (question->count == QUESTION_MAX_INTERESTS)
		return false;
	question->interests[question->count++] = *interest;
	return true;
}

size_t question_rank(const struct question *question, const struct lock_id *id,
		     struct etlm_extent bytes)
{
	size_t rank = 0;

	while (rank < question->count && !interest_matches(&question->interests[rank], id, bytes))
		rank++;
	return rank;
}

const char *inquiry_value(struct arena *arena, json_t *json)
{
	size_t size = json_dumpb(json, NULL, 0, JSON_COMPACT);
	char *text = arena_alloc(arena, size + 1);

	json_dumpb(json, text, size, JSON_COMPACT);
	json_decref(json);
	return text;
}

const char *question_encode(struct arena *arena, const struct question *question)
{
	json_t *locks = json_array();

	for (size_t i = 0; i < question->count; i++)
		json_array_append_new(locks, lock_id_encode(&question->interests[i].id,
							    question->interests[i].bytes));
	return inquiry_value(arena,
			     json_pack("{ss si so}", "asker", question->asker.text, "budget_ms",
				       (int)question->budget_ms, "locks", locks));
}

bool question_decode(struct question *question, const char *text, size_t size)
{
	json_t *object = json_loadb(text, size, 0, NULL), *locks;
	json_int_t budget_ms;
	const char *asker;
	bool valid = !json_unpack(object, "{ss sI so}", "asker", &asker, "budget_ms", &budget_ms,
				  "locks", &locks) &&
		     budget_ms >= 0 && budget_ms <= QUESTION_MAX_BUDGET_MS;

	question->count = 0;
	if (valid) {
		snprintf(question->asker.text, sizeof(question->asker.text), "%s", asker);
		log_make_printable(question->asker.text);
		question->budget_ms = budget_ms;
	}
	for (size_t i = 0; valid && i < json_array_size(locks); i++) {
		struct interest interest;

		valid = lock_id_decode(json_array_get(locks, i), &interest.id, &interest.bytes) &&
			question_add(question, &interest);
	}
	json_decref(object);
	return valid;
}

const char *question_prefix(struct arena *arena, const char *cluster)
{
	return arena_printf(arena, "%sinquiry/question/", schema_cluster_prefix(arena, cluster));
}

const char *question_key(struct arena *arena, const char *cluster, int64_t lease)
{
	return arena_printf(arena, "%s%016" PRIx64, question_prefix(arena, cluster), lease);
}

const char *answer_prefix(struct arena *arena, const char *cluster, int64_t lease)
{
	return arena_printf(arena, "%sinquiry/answer/%016" PRIx64 "/",
			    schema_cluster_prefix(arena, cluster), lease);
}
