// SPDX-License-Identifier: Apache-2.0
/*
 * Undoing an enrolment. The reservation goes with a disk's last key, so a key stays while a fenced
 * node may be running, and is released once the census shows that none is.
 */
#include "base/log.h"
#include "node/internal.h"

#define RELEASE_RETRY_MS 5000

static bool reservation_may_go(const struct session *session)
{
	return session_standing(session) == STANDING_GOOD && session->census_feed.current &&
	       !census_shuts_out(&session->census);
}

bool retirement_advance(struct volume *volume)
{
	struct node *node = volume->node;
	const struct session *session = &node->session;
	bool good = session_standing(session) == STANDING_GOOD;
	struct fence_job job;

	if (!volume->enrol_ms && !volume->mount.resumed)
		return true;
	if (volume->retirement != JOB_NOT_STARTED)
		return volume->retirement == JOB_DONE;
	/* A release that began before the latest fence would take the key that is to stay. */
	if (node->release.running ||
	    (good && volume->mount.generation && !session->census_feed.current))
		return false;

	job = volume_job(volume, FENCE_RETIRE);
	job.keep_reservation = !reservation_may_go(session);
	job.doomed = !good;
	volume->retirement = JOB_RUNNING;
	node->driver->to_fencer(node->driver, &job);
	return false;
}

void retirement_take_job(struct volume *volume, const struct fence_job *job)
{
	volume->retirement = JOB_DONE;
	if (job->keep_reservation || job->error)
		volume->node->release.due = true;
}

uint64_t release_poll(struct node *node)
{
	struct release *release = &node->release;

	if (!release->due || release->running || !reservation_may_go(&node->session))
		return NEVER_MS;
	if (node->now_ms < release->retry_ms)
		return release->retry_ms;
	release->due = false;
	release->running = true;
	node->driver->to_fencer(node->driver, &(struct fence_job){ .kind = FENCE_RELEASE });
	return NEVER_MS;
}

void release_take_job(struct node *node, const struct fence_job *job)
{
	struct release *release = &node->release;

	if (job->error && !release->retry_ms)
		log_line(LOG_ERROR, "key left on disk; it will be tried again error=\"%s\"",
			 job->detail);
	release->running = false;
	release->due |= job->error != 0;
	release->retry_ms = job->error ? node->now_ms + RELEASE_RETRY_MS : 0;
}
