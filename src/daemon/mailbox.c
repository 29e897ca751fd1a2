// SPDX-License-Identifier: Apache-2.0
#include "daemon/mailbox.h"

#include <stdlib.h>
#include <string.h>

#include "base/must.h"

#define NS_PER_MS 1000000

void mailbox_init(struct mailbox *mailbox, size_t item_size, size_t limit)
{
	*mailbox = (struct mailbox){ .item_size = item_size, .limit = limit };
	ASSERT(uv_mutex_init(&mailbox->mutex) == 0);
	ASSERT(uv_cond_init(&mailbox->filled) == 0);
}

void mailbox_fini(struct mailbox *mailbox)
{
	free(mailbox->items);
	uv_cond_destroy(&mailbox->filled);
	uv_mutex_destroy(&mailbox->mutex);
}

bool mailbox_post(struct mailbox *mailbox, const void *item)
{
	bool has_room;

	uv_mutex_lock(&mailbox->mutex);
	has_room = mailbox->count < mailbox->limit;
	if (has_room) {
		mailbox->items = must_extend(mailbox->items, mailbox->count, mailbox->item_size);
		memcpy(mailbox->items + mailbox->count++ * mailbox->item_size, item,
		       mailbox->item_size);
	}
	uv_mutex_unlock(&mailbox->mutex);
	uv_cond_signal(&mailbox->filled);
	return has_room;
}

void mailbox_close(struct mailbox *mailbox)
{
	uv_mutex_lock(&mailbox->mutex);
	mailbox->closed = true;
	uv_mutex_unlock(&mailbox->mutex);
	uv_cond_signal(&mailbox->filled);
}

struct mail mailbox_take(struct mailbox *mailbox, uint64_t wait_ms)
{
	struct mail mail;

	uv_mutex_lock(&mailbox->mutex);
	if (!mailbox->count && !mailbox->closed && wait_ms) {
		if (wait_ms == UINT64_MAX)
			uv_cond_wait(&mailbox->filled, &mailbox->mutex);
		else
			uv_cond_timedwait(&mailbox->filled, &mailbox->mutex, wait_ms * NS_PER_MS);
	}
	mail = (struct mail){ mailbox->items, mailbox->count, mailbox->closed };
	mailbox->items = NULL;
	mailbox->count = 0;
	uv_mutex_unlock(&mailbox->mutex);
	return mail;
}
