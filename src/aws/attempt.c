// SPDX-License-Identifier: Apache-2.0
#include "aws/attempt.h"

#include <ctype.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

#define MAX_REQUEST_MS 10000
#define MIN_REQUESTS 3

void attempt_allow(struct attempt *attempt, unsigned duration_ms)
{
	unsigned share_ms = duration_ms / MIN_REQUESTS;

	attempt->deadline_ms = clock_now_ms() + duration_ms;
	attempt->request_ms = share_ms < MAX_REQUEST_MS ? share_ms : MAX_REQUEST_MS;
	attempt->failure = "no reply in time";
}

bool attempt_is_over(const struct attempt *attempt)
{
	return (attempt->abandoned && *attempt->abandoned) ||
	       clock_now_ms() >= attempt->deadline_ms;
}

bool attempt_pause(const struct attempt *attempt, unsigned duration_ms)
{
	uint64_t end_ms = clock_now_ms() + duration_ms;

	while (!attempt_is_over(attempt)) {
		if (clock_now_ms() >= end_ms)
			return true;
		poll(NULL, 0, ATTEMPT_TICK_MS);
	}
	return false;
}

int attempt_fail(struct attempt *attempt, int error, const char *format, ...)
{
	char text[200];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	attempt->failure = arena_copy(attempt->arena, text, strlen(text));
	return error;
}

bool aws_is_name(const char *text)
{
	if (!text || !*text)
		return false;
	while (isalnum((unsigned char)*text) || *text == '-' || *text == '.')
		text++;
	return !*text;
}
