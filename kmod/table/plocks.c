// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* The life of a call that locks, unlocks or tests bytes. */
#include "files.h"

/* The link to the call's owner, or else the NULL that ends the list. */
static struct table_owner **owner_link(struct table_file *file, const struct table_plock *plock)
{
	struct table_owner **link = &file->owners;

	while (*link && (*link)->id != plock->owner)
		link = &(*link)->next;
	return link;
}

static int plock_apply(struct table_file *file, struct table_plock *plock)
{
	struct table_owner **link = owner_link(file, plock);
	struct table_owner *owner;
	struct etlm_extents held;
	int error;

	if (!*link) {
		*link = table_alloc(sizeof(**link));
		(*link)->id = plock->owner;
	}
	owner = *link;

	error = plock->apply(plock);
	if (!error) {
		extents_copy_changed(&held, &owner->held, ETLM_REPLACE, plock->extent, ~0U);
		extents_replace(&owner->held, held);
		owner->pid = plock->pid;
	}
	if (!owner->held.count) {
		*link = owner->next;
		table_free(owner);
	}
	return error;
}

static int plock_attempt(struct table *table, struct table_file *file, struct table_plock *plock)
{
	if (plock->extent.mode == ETLM_NL)
		return plock_apply(file, plock);
	if (table->phase != TABLE_OPEN || table->fenced || table->withdrawing)
		return -EIO;
	if (plock->request && plock->request->status)
		return plock->request->status;
	if (file_find_holder(file, plock->extent, plock, &plock->holder))
		return -EBUSY;
	if (!etlm_extents_cover(&file->cache, plock->extent))
		return -EINPROGRESS;
	file->used = true;
	demands_note_visit(file, plock->extent);
	return plock->apply ? plock_apply(file, plock) : 0;
}

static void request_open(struct table *table, struct table_file *file, struct table_plock *plock)
{
	struct table_request *request = table_alloc(sizeof(*request));

	*request = (struct table_request){ .serial = ++table->last_serial,
					   .plock = plock,
					   .status = -EINPROGRESS,
					   .unsent = true,
					   .next = file->requests };
	file->requests = plock->request = request;
	report_file(table, file);
}

static void request_settle(struct table_request *request, int status)
{
	request->status = status;
	request->unsent = true;
	if (request->plock)
		request->plock->wake(request->plock);
}

static void request_close(struct table *table, struct table_file *file,
			  struct table_request *request, int status)
{
	if (request->status != -EINPROGRESS)
		return;
	request_settle(request, status);
	report_file(table, file);
}

static void plock_end(struct table *table, struct table_file *file, struct table_plock *plock)
{
	struct table_request *request = plock->request;

	if (request) {
		bool unheard_of = request->status == -EINPROGRESS && request->unsent;

		request->plock = NULL;
		request_close(table, file, request, -EINTR);
		if (unheard_of)
			request->unsent = false;
		plock->request = NULL;
	}
	demands_serve(table, file);
	file_tidy(table, file);
}

int table_plock_step(struct table *table, struct table_plock *plock)
{
	struct table_file *file = file_get(table, plock->number);
	int status = plock_attempt(table, file, plock);

	if (status != -EINPROGRESS)
		plock_end(table, file, plock);
	else if (!plock->request)
		request_open(table, file, plock);
	return status;
}

bool table_plock_cancel(struct table *table, struct table_plock *plock)
{
	bool woken = plock->request->status != -EINPROGRESS;

	plock_end(table, file_get(table, plock->number), plock);
	return woken;
}

const struct etlm_extents *table_plock_owned(struct table *table, const struct table_plock *plock)
{
	static const struct etlm_extents nothing;
	const struct etlm_name name = { ETLM_PLOCK, plock->number };
	struct table_file *file = file_at(index_find(&table->files, name));
	const struct table_owner *owner = file ? *owner_link(file, plock) : NULL;

	return owner ? &owner->held : &nothing;
}

static int request_take_reply(struct table *table, struct table_file *file,
			      struct table_request *request, const struct etlm_bytes *reply)
{
	if (reply->state == ETLM_BYTES_GRANTED &&
	    !etlm_extent_covers(reply->extent, request->plock->extent))
		return -EPROTO;
	if (reply->state == ETLM_BYTES_HELD) {
		request->plock->holder = (struct table_holder){ reply->extent, reply->pid };
		request_close(table, file, request, -EAGAIN);
	} else if (reply->state == ETLM_BYTES_FULL ||
		   !file_change_cache(table, file, ETLM_RAISE, reply->extent)) {
		request_close(table, file, request, -ENOLCK);
	} else {
		/* Its end goes with the file's next report. */
		request_settle(request, 0);
	}

	for (struct table_request *each = file->requests; each; each = each->next)
		if (each->plock && etlm_extents_cover(&file->cache, each->plock->extent))
			request_close(table, file, each, 0);
	demands_serve(table, file);
	return 0;
}

/* The daemon takes back a grant whose request is over, so that one must not reach the cache. */
int plocks_take_reply(struct table *table, const struct etlm_bytes *reply)
{
	struct table_file *file = file_at(index_find(&table->files, reply->name));

	for (struct table_request *each = file ? file->requests : NULL; each; each = each->next)
		if (each->serial == reply->serial && each->status == -EINPROGRESS)
			return request_take_reply(table, file, each, reply);
	return 0;
}

void plocks_fail_all(struct table *table)
{
	index_for_each(node, &table->files)
		for (struct table_request *each = file_at(node)->requests; each; each = each->next)
			request_close(table, file_at(node), each, -EIO);
}
