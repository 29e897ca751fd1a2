// SPDX-License-Identifier: Apache-2.0
#include "daemon/notifier.h"

#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "base/must.h"
#include "daemon/mailbox.h"

#define STARTING_LOOK_MS 50
#define READY_LOOK_MS 500
#define QUEUED_NOTICES 4

struct notice {
	bool ready;
	char status[LOG_LINE_BYTES];
};

struct notifier {
	const struct node *node;
	uv_timer_t timer;
	struct notice posted;
	/* A send blocks while systemd's socket is full, so it has a thread. */
	struct mailbox notices;
	uv_thread_t sender;
};

/*
 * Under a mount, a daemon is ready at once: killed for a slow start, it would get the node fenced
 * as soon as etcd is back.
 */
static bool is_ready(const struct node *node)
{
	struct volume_status volume;

	for (size_t i = 0; node_volume_status(node, i, &volume); i++)
		if (volume.generation)
			return true;
	return node_status(node).registered;
}

static void describe(const struct node *node, char *text, size_t size)
{
	const char *problem = node_status(node).problem;
	struct recovery_status recovery;
	struct volume_status volume;
	size_t count;

	if (problem) {
		snprintf(text, size, "waiting: %s", problem);
		return;
	}
	if (node_recovery_status(node, 0, &recovery)) {
		snprintf(text, size, "waiting: volume %s: recovery of %s (%s)%s%s", recovery.volume,
			 recovery.node, recovery.state, recovery.failure ? ": " : "",
			 recovery.failure ? recovery.failure : "");
		return;
	}
	for (count = 0; node_volume_status(node, count, &volume); count++) {
		if (volume.problem) {
			snprintf(text, size, "waiting: volume %s: %s", volume.name, volume.problem);
			return;
		}
	}
	snprintf(text, size, "serving %zu volume%s", count, count == 1 ? "" : "s");
}

static void notifier_look(uv_timer_t *timer)
{
	struct notifier *notifier = timer->data;
	struct notice *posted = &notifier->posted;
	struct notice notice = { .ready = posted->ready || is_ready(notifier->node) };

	describe(notifier->node, notice.status, sizeof(notice.status));
	/* A line break would start an assignment of its own. */
	log_make_printable(notice.status);
	if ((notice.ready != posted->ready || strcmp(notice.status, posted->status) != 0) &&
	    mailbox_post(&notifier->notices, &notice))
		*posted = notice;
	uv_timer_start(timer, notifier_look, posted->ready ? READY_LOOK_MS : STARTING_LOOK_MS, 0);
}

static void notifier_send(void *notices)
{
	struct mail mail;

	do {
		const struct notice *notice;

		mail = mailbox_take(notices, UINT64_MAX);
		notice = mail.items;
		for (size_t i = 0; i < mail.count; i++)
			sd_notifyf(0, "%sSTATUS=%s", notice[i].ready ? "READY=1\n" : "",
				   notice[i].status);
		free(mail.items);
	} while (!mail.closed);
	sd_notify(0, "STOPPING=1\nSTATUS=stopping");
}

struct notifier *notifier_open(uv_loop_t *loop, const struct node *node)
{
	struct notifier *notifier = must_calloc(1, sizeof(*notifier));

	notifier->node = node;
	mailbox_init(&notifier->notices, sizeof(struct notice), QUEUED_NOTICES);
	ASSERT(uv_thread_create(&notifier->sender, notifier_send, &notifier->notices) == 0);
	uv_timer_init(loop, &notifier->timer);
	notifier->timer.data = notifier;
	uv_timer_start(&notifier->timer, notifier_look, 0, 0);
	return notifier;
}

static void notifier_free(uv_handle_t *timer)
{
	struct notifier *notifier = timer->data;

	uv_thread_join(&notifier->sender);
	mailbox_fini(&notifier->notices);
	free(notifier);
}

void notifier_close(struct notifier *notifier)
{
	mailbox_close(&notifier->notices);
	uv_close((uv_handle_t *)&notifier->timer, notifier_free);
}
