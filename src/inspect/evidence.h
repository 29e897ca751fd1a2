/* SPDX-License-Identifier: Apache-2.0 */
/* One node's answer: which of its processes hold or await which locks. All text is printable. */
#ifndef ETLM_INSPECT_EVIDENCE_H
#define ETLM_INSPECT_EVIDENCE_H

#include "inspect/question.h"

#define EVIDENCE_MAX_USES 200
/* No encoding is longer. */
#define EVIDENCE_MAX_BYTES (160 * 1024)
#define UNKNOWN_MS (-1)

struct task {
	int pid, thread; /* 0 for none: the kernel has the lock on its own account */
	char state; /* as ps shows it; 0 if it has ended or left the lock; the rest is then void */
	char name[32];
	char asleep_in[40]; /* a function of the kernel, or empty */
	unsigned uid;
	int threads;
	int64_t age_ms, idle_ms; /* since it was started, and since it last ran */
};

enum role {
	ROLE_HOLDS,
	ROLE_WAITS,
	/* The glock itself, which GFS2 keeps whether or not a process uses it. */
	ROLE_CACHES,
	ROLE_WRITES_BACK,   /* in order to let go */
	ROLE_AWAITS_REPLAY, /* it has been granted, and GFS2 holds that back */
	ROLES
};

struct use {
	struct lock_id id;
	enum role role;
	struct etlm_extent bytes; /* in NL if the mode is unknown */
	struct task task;
	char function[40]; /* of GFS2, that asked for it; or empty */
	int64_t asked_ms;  /* since GFS2 was asked to lower the glock, or etlmfs for the lock */
	bool disowned;	   /* only within a search: the task took it, but lacks the open file */
	int more;	   /* uses of this lock, in this role, that were left out */
};

struct evidence {
	char problem[200]; /* why some uses may be missing, or empty */
	size_t count;
	struct use uses[EVIDENCE_MAX_USES];
};

/* The first problem stays. */
void evidence_complain(struct evidence *evidence, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Whether @wait is by the thread that has @hold; or by its process, if that is what owns it. */
bool use_stalls(const struct use *wait, const struct use *hold);
/* Whether both hold the same bytes of one lock, in one mode. */
bool use_holds_alike(const struct use *a, const struct use *b);

/* Null without a task. */
json_t *task_to_json(const struct task *task);
/* Null for UNKNOWN_MS. */
json_t *ms_to_json(int64_t ms);

json_t *use_to_json(const struct use *use);
bool use_from_json(struct use *use, json_t *object);

const char *evidence_encode(struct arena *arena, const struct evidence *evidence);
/* What is unreadable becomes the problem. */
void evidence_decode(struct evidence *evidence, const char *text, size_t size);

/* Copies what fits, as printable text. */
#define COPY_TEXT(array, text) copy_text(array, sizeof(array), text, strlen(text))
void copy_text(char *copy, size_t size, const char *text, size_t length);

#endif
