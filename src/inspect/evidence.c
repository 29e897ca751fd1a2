// SPDX-License-Identifier: Apache-2.0
#include "inspect/evidence.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/log.h"

static const char *const role_names[ROLES] = { "holds", "waits", "caches", "writes back",
					       "awaits replay" };

void copy_text(char *copy, size_t size, const char *text, size_t length)
{
	length = MIN(length, size - 1);
	memcpy(copy, text, length);
	copy[length] = '\0';
	log_make_printable(copy);
}

void evidence_complain(struct evidence *evidence, const char *format, ...)
{
	va_list args;

	if (evidence->problem[0])
		return;
	va_start(args, format);
	vsnprintf(evidence->problem, sizeof(evidence->problem), format, args);
	va_end(args);
	log_make_printable(evidence->problem);
}

bool use_stalls(const struct use *wait, const struct use *hold)
{
	if (wait->role != ROLE_WAITS || hold->role != ROLE_HOLDS || !hold->task.pid)
		return false;
	if (hold->id.name.type == ETLM_FLOCK || hold->id.name.type == ETLM_PLOCK)
		return wait->task.pid == hold->task.pid;
	return wait->task.thread == hold->task.thread;
}

bool use_holds_alike(const struct use *a, const struct use *b)
{
	return a->role == ROLE_HOLDS && b->role == ROLE_HOLDS &&
	       memcmp(&a->bytes, &b->bytes, sizeof(a->bytes)) == 0 &&
	       !lock_id_compare(&a->id, &b->id);
}

json_t *ms_to_json(int64_t ms)
{
	return ms < 0 ? json_null() : json_integer(ms);
}

static int64_t ms_from_json(const json_t *ms)
{
	return json_is_integer(ms) ? json_integer_value(ms) : UNKNOWN_MS;
}

json_t *task_to_json(const struct task *task)
{
	if (!task->pid)
		return json_null();
	if (!task->state)
		return json_pack("{si si ss}", "pid", task->pid, "thread", task->thread, "state",
				 "ended");
	return json_pack("{si si ss# ss sI si ss? so so}", "pid", task->pid, "thread", task->thread,
			 "state", &task->state, 1, "name", task->name, "uid", (json_int_t)task->uid,
			 "threads", task->threads, "asleep_in",
			 task->asleep_in[0] ? task->asleep_in : NULL, "age_ms",
			 ms_to_json(task->age_ms), "idle_ms", ms_to_json(task->idle_ms));
}

static bool task_from_json(struct task *task, json_t *object)
{
	json_t *asleep_in, *age_ms, *idle_ms;
	const char *state, *name;
	json_int_t uid;

	if (json_is_null(object))
		return true;
	if (json_unpack(object, "{si si ss}", "pid", &task->pid, "thread", &task->thread, "state",
			&state))
		return false;
	if (strcmp(state, "ended") == 0)
		return true;
	if (*state < 'A' || *state > 'z' ||
	    json_unpack(object, "{ss sI si so so so}", "name", &name, "uid", &uid, "threads",
			&task->threads, "asleep_in", &asleep_in, "age_ms", &age_ms, "idle_ms",
			&idle_ms))
		return false;
	task->state = *state;
	task->uid = uid;
	task->age_ms = ms_from_json(age_ms);
	task->idle_ms = ms_from_json(idle_ms);
	COPY_TEXT(task->name, name);
	if (json_is_string(asleep_in))
		COPY_TEXT(task->asleep_in, json_string_value(asleep_in));
	return true;
}

json_t *use_to_json(const struct use *use)
{
	json_t *object = lock_id_encode(&use->id, use->bytes);

	json_object_update_new(object, json_pack("{ss so ss so si}", "role", role_names[use->role],
						 "process", task_to_json(&use->task), "function",
						 use->function, "asked_ms",
						 ms_to_json(use->asked_ms), "more", use->more));
	return object;
}

bool use_from_json(struct use *use, json_t *object)
{
	const char *role, *function;
	json_t *task, *asked_ms;

	*use = (struct use){ 0 };
	if (!lock_id_decode(object, &use->id, &use->bytes) ||
	    json_unpack(object, "{ss so ss so si}", "role", &role, "process", &task, "function",
			&function, "asked_ms", &asked_ms, "more", &use->more))
		return false;
	while (use->role < ROLES && strcmp(role, role_names[use->role]) != 0)
		use->role++;
	use->asked_ms = ms_from_json(asked_ms);
	COPY_TEXT(use->function, function);
	return use->role < ROLES && use->more >= 0 && task_from_json(&use->task, task);
}

const char *evidence_encode(struct arena *arena, const struct evidence *evidence)
{
	json_t *uses = json_array();

	for (size_t i = 0; i < evidence->count; i++)
		json_array_append_new(uses, use_to_json(&evidence->uses[i]));
	return inquiry_value(arena,
			     json_pack("{ss so}", "problem", evidence->problem, "uses", uses));
}

void evidence_decode(struct evidence *evidence, const char *text, size_t size)
{
	json_t *object = json_loadb(text, size, 0, NULL), *uses;
	const char *problem;
	bool valid = !json_unpack(object, "{ss so}", "problem", &problem, "uses", &uses) &&
		     json_is_array(uses) && json_array_size(uses) <= EVIDENCE_MAX_USES;

	evidence->count = 0;
	COPY_TEXT(evidence->problem, valid ? problem : "");
	while (valid && evidence->count < json_array_size(uses)) {
		valid = use_from_json(&evidence->uses[evidence->count],
				      json_array_get(uses, evidence->count));
		evidence->count += valid;
	}
	if (!valid)
		evidence_complain(evidence, "its answer is unreadable");
	json_decref(object);
}
