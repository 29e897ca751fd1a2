// SPDX-License-Identifier: Apache-2.0
/*
 * EC2's descriptions lag, and an old one may follow a new one. So proof is our own request
 * accepted, and after that several descriptions in a row that agree.
 */
#include "fence/ec2.h"

#include <errno.h>
#include <stdio.h>

#include "aws/ec2_client.h"
#include "aws/metadata.h"
#include "base/log.h"

#define AGREEING_ANSWERS 3
#define POLL_MS 1000
/* A mount is waiting. */
#define MAX_ENROL_MS 15000

struct target {
	struct attempt attempt;
	struct ec2_client client;
	const char *instance, *volume;
};

static bool is(const char *text, const char *expected)
{
	return strcmp(text, expected) == 0;
}

static int target_connect(struct target *target, const struct ec2_options *options)
{
	if (!target->instance || !aws_is_name(target->instance) ||
	    strncmp(target->instance, "i-", 2) != 0 ||
	    strlen(target->instance) >= sizeof(((struct fence_handle *)NULL)->instance))
		return attempt_fail(
			&target->attempt, -EINVAL,
			"no valid instance id; set instance or metadata_url on that node");
	return ec2_client_init(&target->client, &target->attempt, options->region,
			       options->endpoint, options->metadata_url);
}

static int target_misread(struct target *target)
{
	return attempt_fail(&target->attempt, -EBADMSG, "the reply is about something else");
}

/* An unreadable reply is worth asking again. Any other failure ends the attempt. */
static bool target_may_go_on(struct target *target, int error)
{
	return (!error || error == -EBADMSG) && attempt_pause(&target->attempt, POLL_MS);
}

static int instance_read_state(struct target *target, const struct xml *item, const char *path,
			       const char **state)
{
	if (!is(xml_text(item, "instanceId"), target->instance) ||
	    !aws_is_name(xml_text(item, path)))
		return target_misread(target);
	*state = xml_text(item, path);
	return 0;
}

static int instance_describe(struct target *target, const char **state)
{
	const char *form = arena_printf(target->attempt.arena, "InstanceId.1=%s", target->instance);
	struct ec2_reply reply;
	int error = ec2_client_call(&target->client, "DescribeInstances", form, &reply);

	if (error)
		return error;
	return instance_read_state(target,
				   xml_find(reply.result, "reservationSet/item/instancesSet/item"),
				   "instanceState/name", state);
}

static int instance_call_stop(struct target *target, bool dry_run, struct ec2_reply *reply)
{
	const char *form = arena_printf(target->attempt.arena,
					"%sInstanceId.1=%s&Force=true&SkipOsShutdown=true",
					dry_run ? "DryRun=true&" : "", target->instance);

	return ec2_client_call(&target->client, "StopInstances", form, reply);
}

/* Sets @state only if the request is accepted. One that is starting or terminated is not. */
static int instance_request_stop(struct target *target, const char **state)
{
	struct ec2_reply reply;
	int error = instance_call_stop(target, false, &reply);

	if (error)
		return is(reply.refusal, "IncorrectInstanceState") ? 0 : error;
	return instance_read_state(target, xml_find(reply.result, "instancesSet/item"),
				   "currentState/name", state);
}

static int instance_stop(struct target *target)
{
	const char *accepted_as = NULL;
	unsigned agreeing = 0;
	int error;

	do {
		const char *state = "", *refusal;

		error = accepted_as ? 0 : instance_request_stop(target, &accepted_as);
		refusal = error == -EACCES ? target->attempt.failure : NULL;
		if (!error || refusal)
			error = instance_describe(target, &state);
		/* One that may not be stopped, such as a Spot Instance, may have ended by itself.
		 */
		if (refusal && !is(state, "shutting-down") && !is(state, "terminated"))
			return attempt_fail(&target->attempt, -EACCES, "%s", refusal);
		/* No state follows "terminated", so that one cannot be out of date. */
		if (is(state, "terminated") || (accepted_as && is(state, "stopped")))
			agreeing++;
		else
			agreeing = 0;
		if (agreeing >= AGREEING_ANSWERS) {
			if (is(state, "terminated") || is(accepted_as, "stopped"))
				return 0;
			/* They could all date from an earlier stop. A new request would tell. */
			accepted_as = NULL;
		}
		if (!error)
			attempt_fail(&target->attempt, 0, "not confirmed in time, last seen %s",
				     state);
	} while (target_may_go_on(target, error));
	return error ? error : -ETIMEDOUT;
}

static int volume_request_detachment(struct target *target)
{
	const char *form =
		arena_printf(target->attempt.arena, "VolumeId=%s&InstanceId=%s&Force=true",
			     target->volume, target->instance);
	struct ec2_reply reply;
	int error = ec2_client_call(&target->client, "DetachVolume", form, &reply);

	if (!error && (!is(xml_text(reply.result, "volumeId"), target->volume) ||
		       !is(xml_text(reply.result, "instanceId"), target->instance)))
		return target_misread(target);
	return error;
}

static int volume_describe(struct target *target, bool *detached)
{
	const char *form = arena_printf(target->attempt.arena, "VolumeId.1=%s", target->volume);
	const struct xml *volume, *attachments;
	struct ec2_reply reply;
	int error = ec2_client_call(&target->client, "DescribeVolumes", form, &reply);

	if (error)
		return error;
	volume = xml_find(reply.result, "volumeSet/item");
	attachments = xml_find(volume, "attachmentSet");
	if (!attachments || !is(xml_text(volume, "volumeId"), target->volume))
		return target_misread(target);
	*detached = true;
	for (const struct xml *item = attachments->children; item; item = item->next) {
		const char *instance = xml_text(item, "instanceId");

		if ((!*instance || is(instance, target->instance)) &&
		    !is(xml_text(item, "status"), "detached"))
			*detached = false;
	}
	return 0;
}

static int volume_detach(struct target *target)
{
	bool accepted = false;
	unsigned agreeing = 0;
	int error;

	if (!aws_is_name(target->volume))
		return attempt_fail(&target->attempt, -EINVAL, "no valid volume id");
	do {
		bool detached = false;

		error = accepted ? 0 : volume_request_detachment(target);
		accepted = !error;
		if (accepted)
			error = volume_describe(target, &detached);
		agreeing = detached ? agreeing + 1 : 0;
		if (agreeing == AGREEING_ANSWERS)
			return 0;
		if (!error)
			attempt_fail(&target->attempt, 0, "not confirmed in time");
	} while (target_may_go_on(target, error));
	return error ? error : -ETIMEDOUT;
}

static int target_check_permissions(struct target *target)
{
	struct ec2_reply reply;
	const char *state;
	int error = instance_describe(target, &state);

	if (error)
		return error;
	error = instance_call_stop(target, true, &reply);
	if (is(reply.refusal, "DryRunOperation"))
		return 0;
	return error ? error : target_misread(target);
}

static void job_end(struct fence_job *job, int error, const char *detail)
{
	job->error = -error;
	snprintf(job->detail, sizeof(job->detail), "%s", detail);
	log_make_printable(job->detail);
}

void ec2_enrol(const struct ec2_options *options, struct fence_job *job)
{
	struct target self = {
		.attempt = { .arena = arena_new(), .abandoned = options->abandoned },
		.instance = options->instance,
	};
	int error = 0;

	attempt_allow(&self.attempt,
		      options->deadline_ms < MAX_ENROL_MS ? options->deadline_ms : MAX_ENROL_MS);
	if (!self.instance && options->metadata_url)
		error = metadata_get(&self.attempt, options->metadata_url, "instance-id",
				     &self.instance);
	if (!error)
		error = target_connect(&self, options);
	if (!error)
		error = target_check_permissions(&self);
	if (error)
		job_end(job, error, self.attempt.failure);
	else
		snprintf(job->handle.instance, sizeof(job->handle.instance), "%s", self.instance);
	arena_free(self.attempt.arena);
}

void ec2_drill(const struct ec2_options *options, struct fence_job *job)
{
	const struct fence_handle victim = job->handle;
	struct ec2_options as_victim = *options;

	as_victim.instance = victim.instance;
	ec2_enrol(&as_victim, job);
	if (!job->error)
		snprintf(job->detail, sizeof(job->detail), "a dry run of stopping %s is allowed",
			 victim.instance);
}

static void target_cut_off(struct target *victim, unsigned deadline_ms, struct fence_job *job)
{
	struct attempt *attempt = &victim->attempt;
	struct arena *arena = attempt->arena;
	int error = instance_stop(victim);
	const char *failure;

	if (!error) {
		job->proof = PROOF_MACHINE;
		job_end(job, 0, arena_printf(arena, "EC2 stopped %s", victim->instance));
		return;
	}
	failure = arena_printf(arena, "stopping %s: %s", victim->instance, attempt->failure);
	if (victim->volume) {
		attempt_allow(attempt, deadline_ms);
		error = volume_detach(victim);
		failure = arena_printf(arena, "%s; detaching: %s", failure, attempt->failure);
	}
	if (error) {
		job_end(job, error, failure);
		return;
	}
	job->proof = PROOF_DISK;
	job_end(job, 0,
		arena_printf(arena, "EC2 detached %s from %s", victim->volume, victim->instance));
}

void ec2_cut_off(const struct ec2_options *options, const char *ebs_volume, struct fence_job *job)
{
	struct target victim = {
		.attempt = { .arena = arena_new(), .abandoned = options->abandoned },
		.instance = job->handle.instance,
		.volume = ebs_volume,
	};
	int error;

	attempt_allow(&victim.attempt, options->deadline_ms);
	error = target_connect(&victim, options);
	if (error)
		job_end(job, error, victim.attempt.failure);
	else
		target_cut_off(&victim, options->deadline_ms, job);
	arena_free(victim.attempt.arena);
}
