// SPDX-License-Identifier: Apache-2.0
#include "cli/operate/vigil.h"

#include <stdarg.h>
#include <stdio.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"

/* Longer than a fence by watchdog or by EC2, at their defaults. */
#define DEFAULT_TIMEOUT_MS 300000
#define MIN_TIMEOUT_MS 100
#define MAX_TIMEOUT_MS 3600000
#define SILENCE_MS 500
#define PAUSE_MS 200

void vigil_init(struct vigil *vigil, const struct invocation *invocation)
{
	unsigned timeout_ms = invocation_duration_ms(invocation, "timeout", MIN_TIMEOUT_MS,
						     MAX_TIMEOUT_MS, DEFAULT_TIMEOUT_MS);

	*vigil = (struct vigil){ .start_ms = clock_now_ms(), .said = json_object() };
	vigil->deadline_ms = vigil->start_ms + timeout_ms;
}

void vigil_fini(struct vigil *vigil)
{
	json_decref(vigil->said);
}

bool vigil_wait(struct vigil *vigil, const char *format, ...)
{
	uint64_t now_ms = clock_now_ms();
	va_list args;

	va_start(args, format);
	vsnprintf(vigil->reason, sizeof(vigil->reason), format, args);
	va_end(args);
	log_make_printable(vigil->reason);
	if (now_ms >= vigil->deadline_ms)
		return false;
	if (now_ms >= vigil->start_ms + SILENCE_MS &&
	    !json_object_get(vigil->said, vigil->reason)) {
		json_object_set_new(vigil->said, vigil->reason, json_true());
		fprintf(stderr, "waiting: %s\n", vigil->reason);
	}
	uv_sleep(PAUSE_MS);
	return true;
}
