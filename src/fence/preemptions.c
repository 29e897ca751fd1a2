/* SPDX-License-Identifier: Apache-2.0 */
#include "fence/preemptions.h"

#include <pthread.h>
#include <string.h>
#include <utlist.h>

/* Not the fencer's, since a command that hangs outlives that. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct preemption *outstanding;

void preemption_begin(struct preemption *preemption)
{
	pthread_mutex_lock(&mutex);
	LL_PREPEND(outstanding, preemption);
	pthread_mutex_unlock(&mutex);
}

void preemption_end(struct preemption *preemption)
{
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
