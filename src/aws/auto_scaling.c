// SPDX-License-Identifier: Apache-2.0
#include "aws/auto_scaling.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "aws/ec2_client.h"
#include "aws/http.h"

#define OWN_MARK "etlm"
#define TERMINATING "autoscaling:EC2_INSTANCE_TERMINATING"
#define MIN_HEARTBEAT_TIMEOUT_S 30
#define MAX_HEARTBEAT_TIMEOUT_S 7200

/* Sets @first to the first member of the reply's list, or to NULL. */
static int describe(const struct ec2_client *client, const char *list, const char *form,
		    const struct xml **first)
{
	struct arena *arena = client->attempt->arena;
	const char *action = arena_printf(arena, "Describe%s", list);
	const struct xml *members;
	struct ec2_reply reply;
	int error = ec2_client_call(client, action, form, &reply);

	if (error)
		return error;
	members = xml_find(reply.result, arena_printf(arena, "%sResult/%s", action, list));
	if (!members)
		return attempt_fail(client->attempt, -EBADMSG, "%s: unreadable reply", action);
	*first = members->children;
	return 0;
}

static int hook_find_group(struct hook *hook, const struct ec2_client *client)
{
	struct attempt *attempt = client->attempt;
	const struct xml *instance = NULL;
	const char *state;
	int error = describe(
		client, "AutoScalingInstances",
		arena_printf(attempt->arena, "InstanceIds.member.1=%s", hook->instance), &instance);

	if (error)
		return error;
	if (!instance)
		return attempt_fail(attempt, -ESRCH, "the instance is in no Auto Scaling group");
	if (strcmp(xml_text(instance, "InstanceId"), hook->instance) != 0)
		return attempt_fail(attempt, -EBADMSG, "the reply is about something else");
	state = xml_text(instance, "LifecycleState");
	if (strstr(state, "Terminating:Proceed") || strstr(state, "Terminating:Retained") ||
	    strstr(state, "Terminated"))
		return attempt_fail(attempt, -ESRCH, "the termination is past its hooks");
	snprintf(hook->group, sizeof(hook->group), "%s",
		 xml_text(instance, "AutoScalingGroupName"));
	return 0;
}

/* Even a group's only hook may be another program's, whose work our completion would cut short. */
static bool hook_is(const struct hook *hook, const struct xml *member)
{
	const char *name = xml_text(member, "LifecycleHookName");

	return strcmp(xml_text(member, "LifecycleTransition"), TERMINATING) == 0 &&
	       (hook->wanted ? strcmp(name, hook->wanted) == 0
			     : strcasestr(name, OWN_MARK) != NULL);
}

static int hook_find_name(struct hook *hook, const struct ec2_client *client)
{
	struct attempt *attempt = client->attempt;
	const struct xml *member = NULL, *ours = NULL;
	unsigned long timeout_s;
	int error = describe(client, "LifecycleHooks",
			     arena_printf(attempt->arena, "AutoScalingGroupName=%s",
					  http_escape(attempt->arena, hook->group)),
			     &member);

	if (error)
		return error;
	for (; member; member = member->next) {
		if (!hook_is(hook, member))
			continue;
		if (ours)
			return attempt_fail(attempt, -ENOENT,
					    "several termination hooks have " OWN_MARK
					    " in their names; set [aws] hook");
		ours = member;
	}
	if (!ours)
		return attempt_fail(attempt, -ENOENT, "the group has no termination hook %s",
				    hook->wanted ? "of the name in [aws] hook"
						 : "with " OWN_MARK " in its name");
	snprintf(hook->name, sizeof(hook->name), "%s", xml_text(ours, "LifecycleHookName"));
	timeout_s = strtoul(xml_text(ours, "HeartbeatTimeout"), NULL, 10);
	hook->heartbeat_timeout_s = timeout_s && timeout_s <= MAX_HEARTBEAT_TIMEOUT_S
					    ? timeout_s
					    : MIN_HEARTBEAT_TIMEOUT_S;
	return 0;
}

/* Leaves @client ready for further calls. */
static int hook_prepare(struct hook *hook, struct attempt *attempt, struct ec2_client *client)
{
	int error = ec2_client_init_auto_scaling(client, attempt, hook->region, hook->endpoint,
						 hook->metadata_url);

	if (error || hook->name[0])
		return error;
	error = hook_find_group(hook, client);
	return error ? error : hook_find_name(hook, client);
}

int hook_find(struct hook *hook, struct attempt *attempt)
{
	struct ec2_client client;

	return hook_prepare(hook, attempt, &client);
}

static const char *hook_form(const struct hook *hook, struct arena *arena, const char *more)
{
	return arena_printf(arena, "AutoScalingGroupName=%s&LifecycleHookName=%s&InstanceId=%s%s",
			    http_escape(arena, hook->group), http_escape(arena, hook->name),
			    hook->instance, more);
}

int hook_send_heartbeat(struct hook *hook, struct attempt *attempt)
{
	struct ec2_client client;
	struct ec2_reply reply;
	int error = hook_prepare(hook, attempt, &client);

	return error ? error
		     : ec2_client_call(&client, "RecordLifecycleActionHeartbeat",
				       hook_form(hook, attempt->arena, ""), &reply);
}

int hook_complete(struct hook *hook, struct attempt *attempt)
{
	struct ec2_client client;
	struct ec2_reply reply;
	int error = hook_prepare(hook, attempt, &client);

	if (error)
		return error;
	/* ABANDON would end the instance just the same, and skip other programs' hooks. */
	error = ec2_client_call(&client, "CompleteLifecycleAction",
				hook_form(hook, attempt->arena, "&LifecycleActionResult=CONTINUE"),
				&reply);
	if (strcmp(reply.refusal, "ValidationError") != 0)
		return error;
	/* No action is open: it is over, or has not begun, as while a load balancer drains. */
	error = hook_find_group(hook, &client);
	return error ? error : attempt_fail(attempt, -EAGAIN, "the hook has no open action");
}
