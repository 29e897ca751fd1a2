/* SPDX-License-Identifier: Apache-2.0 */
#include "fence/preemptions.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "fence/files.h"

/* The note holds the time from which the victim's writes count as drained. */
#define DRAINED_PATH(site, disk_id, victim)                                                        \
	PATH("%s/drained-%s-%" PRIx64, (site)->notes, disk_id, victim)

/* Not the fencer's, since a command that hangs outlives that. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct preemption *outstanding;

void preemption_begin(struct preemption *preemption)
{
	pthread_mutex_lock(&mutex);
	LL_PREPEND(outstanding, preemption);
	pthread_mutex_unlock(&mutex);
}

void preemption_end(const struct site *site, struct preemption *preemption)
{
	/* If the note cannot be written, a later job only waits without need. */
	if (preemption->succeeded)
		site_note(site, DRAINED_PATH(site, preemption->disk_id, preemption->victim), "0");
	pthread_mutex_lock(&mutex);
	LL_DELETE(outstanding, preemption);
	pthread_mutex_unlock(&mutex);
}

bool preemption_is_outstanding(const char *disk_id, uint64_t victim)
{
	const struct preemption *each;
	bool found = false;

	pthread_mutex_lock(&mutex);
	LL_FOREACH(outstanding, each)
		found |= each->victim == victim && strcmp(each->disk_id, disk_id) == 0;
	pthread_mutex_unlock(&mutex);
	return found;
}

int preemption_wait_ms(const struct site *site, const char *disk_id, uint64_t victim)
{
	const char *path = DRAINED_PATH(site, disk_id, victim);
	uint64_t now_ms = clock_now_ms(), drained_ms;
	char text[sizeof("18446744073709551615")];

	if (!file_read(path, text, sizeof(text))) {
		int status;

		snprintf(text, sizeof(text), "%" PRIu64, now_ms + site->drain_ms);
		status = site_note(site, path, text);
		if (status)
			return status;
	}
	drained_ms = strtoull(text, NULL, 10);
	return drained_ms > now_ms ? (int)(drained_ms - now_ms) : 0;
}
