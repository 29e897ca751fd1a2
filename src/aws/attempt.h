/* SPDX-License-Identifier: Apache-2.0 */
/* A series of blocking calls to AWS: its memory, its deadline, and why it last failed. */
#ifndef ETLM_AWS_ATTEMPT_H
#define ETLM_AWS_ATTEMPT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* No wait is longer than this between two looks at attempt_is_over(). */
#define ATTEMPT_TICK_MS 50

/* The calling thread owns it. */
struct attempt {
	struct arena *arena;
	const atomic_bool *abandoned; /* may be NULL */
	uint64_t deadline_ms;	      /* on clock_now_ms() */
	unsigned request_ms; /* for each request, so that one that hangs leaves time for another */
	const char *failure; /* for people; never holds a secret or a server's free text */
};

void attempt_allow(struct attempt *attempt, unsigned duration_ms);
bool attempt_is_over(const struct attempt *attempt);
/* Returns false, as soon as it is so, if the attempt is over. */
bool attempt_pause(const struct attempt *attempt, unsigned duration_ms);

/* Sets .failure and returns @error. */
int attempt_fail(struct attempt *attempt, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Whether @text, which may be NULL, is a word that is safe in a URL, a form and a log. */
bool aws_is_name(const char *text);

#endif
