// SPDX-License-Identifier: Apache-2.0
#include "cli/cloud/liaison.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

#include "aws/metadata.h"
#include "base/clock.h"
#include "base/log.h"

/* The shortest hook waits 30 s, so this leaves time for another try. */
#define CALL_MS 10000
#define HEARTBEATS_PER_TIMEOUT 3

typedef int call_fn(struct hook *hook, struct attempt *attempt);

void liaison_init(struct liaison *liaison, const struct config *config, unsigned interval_ms)
{
	*liaison = (struct liaison){
		.hook = { .instance = config->fence.ec2.instance,
			  .region = config->fence.ec2.region,
			  .endpoint = config->aws.endpoint,
			  .metadata_url = config->fence.ec2.metadata_url,
			  .wanted = config->aws.hook },
		.interval_ms = interval_ms,
	};
}

static int liaison_call(struct liaison *liaison, call_fn *call, const char *setback)
{
	struct attempt attempt = { .arena = arena_new() };
	int result;

	attempt_allow(&attempt, CALL_MS);
	result = call(&liaison->hook, &attempt);
	if (result < 0 && strcmp(attempt.failure, liaison->last_failure) != 0)
		log_line(LOG_WARNING, "%s reason=\"%s\"", setback, attempt.failure);
	snprintf(liaison->last_failure, sizeof(liaison->last_failure), "%s",
		 result < 0 ? attempt.failure : "");
	arena_free(attempt.arena);
	return result;
}

enum target { TARGET_OTHER, TARGET_IN_SERVICE, TARGET_TERMINATED };

/* Outside a group the item is absent, which is a failure like any other. */
static int read_target(struct hook *hook, struct attempt *attempt)
{
	const char *state;
	int error = metadata_get(attempt, hook->metadata_url, "autoscaling/target-lifecycle-state",
				 &state);

	if (error)
		return error;
	if (strcmp(state, "Terminated") == 0 || strcmp(state, "Warmed:Terminated") == 0)
		return TARGET_TERMINATED;
	return strcmp(state, "InService") == 0 ? TARGET_IN_SERVICE : TARGET_OTHER;
}

/* A missing hook or permission should show while there is time to add it. */
static void liaison_rehearse(struct liaison *liaison)
{
	struct hook *hook = &liaison->hook;

	if (!liaison_call(liaison, hook_find, "a termination might not wait for this node"))
		log_line(LOG_INFO, "found the termination hook hook=%s group=\"%s\"", hook->name,
			 hook->group);
	/* It may be another by the time that it is needed. */
	hook->name[0] = '\0';
}

void liaison_await_termination(struct liaison *liaison)
{
	bool has_rehearsed = false;

	log_line(LOG_INFO, "watching for termination instance=%s", liaison->hook.instance);
	for (;; uv_sleep(liaison->interval_ms)) {
		int target = liaison_call(liaison, read_target, "no target lifecycle state");

		if (target == TARGET_TERMINATED)
			break;
		if (target == TARGET_IN_SERVICE && !has_rehearsed) {
			liaison_rehearse(liaison);
			has_rehearsed = true;
		}
	}
	log_line(LOG_INFO, "terminating instance=%s", liaison->hook.instance);
}

void liaison_ask_for_time(struct liaison *liaison)
{
	uint64_t now_ms = clock_now_ms();

	if (now_ms < liaison->heartbeat_due_ms)
		return;
	if (liaison_call(liaison, hook_send_heartbeat, "no heartbeat sent"))
		liaison->heartbeat_due_ms = clock_now_ms() + liaison->interval_ms;
	else
		liaison->heartbeat_due_ms =
			now_ms + liaison->hook.heartbeat_timeout_s * 1000 / HEARTBEATS_PER_TIMEOUT;
}

/* There is no deadline: the hook has its own, and the instance ends with that. */
bool liaison_release(struct liaison *liaison)
{
	for (;; uv_sleep(liaison->interval_ms)) {
		int error = liaison_call(liaison, hook_complete, "hook not completed");

		if (!error)
			log_line(LOG_INFO, "completed hook=%s", liaison->hook.name);
		if (!error || error == -ESRCH || error == -ENOENT)
			return error != -ENOENT;
	}
}
