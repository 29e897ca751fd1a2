/* SPDX-License-Identifier: Apache-2.0 */
/* A queue of items of one size between threads. The receiver takes all of them at once. */
#ifndef ETLM_DAEMON_MAILBOX_H
#define ETLM_DAEMON_MAILBOX_H

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct mailbox {
	uv_mutex_t mutex;
	uv_cond_t filled;
	char *items;
	size_t count, item_size, limit;
	bool closed;
};

struct mail {
	void *items; /* to be freed */
	size_t count;
	bool closed; /* these were the last */
};

void mailbox_init(struct mailbox *mailbox, size_t item_size, size_t limit);
void mailbox_fini(struct mailbox *mailbox);

/* Copies the item. False if the mailbox is at its limit. */
bool mailbox_post(struct mailbox *mailbox, const void *item);
void mailbox_close(struct mailbox *mailbox);

/* Waits up to @wait_ms for an item; UINT64_MAX waits for ever. */
struct mail mailbox_take(struct mailbox *mailbox, uint64_t wait_ms);

#endif
