// SPDX-License-Identifier: Apache-2.0
/* What "etlm why" reads: the kernel's dumps of locks, and the questions and answers in etcd. */
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "inspect/glocks.h"
#include "inspect/vfs_locks.h"

#define ASKED_INODE 0x1234

static struct question question;
static struct evidence evidence;

/* JSON has many spellings, so it is the second encoding that must equal the first. */
static void check_evidence(struct arena *arena)
{
	const char *text = evidence_encode(arena, &evidence);

	ASSERT(strlen(text) <= EVIDENCE_MAX_BYTES);
	evidence_decode(&evidence, text, strlen(text));
	fuzz_same(evidence_encode(arena, &evidence), text, strlen(text));
}

void fuzz_inquiry(struct arena *arena, const char *input, size_t size)
{
	if (question_decode(&question, input, size)) {
		const char *text = question_encode(arena, &question);

		ASSERT(question_decode(&question, text, strlen(text)));
		fuzz_same(question_encode(arena, &question), text, strlen(text));
	}
	evidence_decode(&evidence, input, size);
	check_evidence(arena);
}

void fuzz_lock_dumps(struct arena *arena, const char *input, size_t size)
{
	const struct interest interest = { lock_id_make("", (struct etlm_name){ ETLM_INODE,
										ASKED_INODE }),
					   etlm_whole_file(ETLM_EX) };
	struct pile pile = { .question = &question };
	struct glocks glocks = { .pile = &pile, .volume = "v" };

	question_add(&question, &interest);
	for (size_t at = 0, length; at < size; at += length) {
		struct vfs_lock lock;
		char *line;

		length = strcspn(input + at, "\n") + 1;
		line = strndup(input + at, length);
		glocks_take_line(&glocks, line);
		if (vfs_lock_parse(line, &lock))
			ASSERT(etlm_extent_valid(lock.bytes) && lock.pid >= 0);
		free(line);
	}
	glocks_finish(&glocks);
	evidence.count = 0;
	evidence.problem[0] = '\0';
	pile_select(&pile, &evidence);
	pile_fini(&pile);
	check_evidence(arena);
}
