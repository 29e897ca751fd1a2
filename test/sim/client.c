// SPDX-License-Identifier: Apache-2.0
#include "sim/client.h"

#include <stdio.h>

#include "etcd/schema.h"
#include "sim/trace.h"

#define WHO "%c %s/%llx"
#define WHOM(client)                                                                               \
	'A' + (client)->node, schema_type_text((client)->resource->name.type),                     \
		(client)->resource->name.number

static bool gfs2_uses_lvb(struct etlm_name name)
{
	return name.type == ETLM_INODE || lock_has_lvb(name);
}

static uint64_t releases;

struct client *client_of(struct resource *resource, unsigned node)
{
	struct client *client = &resource->clients[node];

	client->resource = resource;
	client->node = node;
	return client;
}

static void client_note(struct client *client, const char *event, const char *detail)
{
	size_t used = strlen(client->events);

	TRACE(WHO " %s%s", WHOM(client), event, detail);
	snprintf(client->events + used, sizeof(client->events) - used, "%s%s%s", used ? " " : "",
		 event, detail);
}

/* Between PR and CW a lock is in either mode, so GFS2 uses neither until it has heard. */
static unsigned client_usable_mode(const struct client *client)
{
	bool sideways = !etlm_covers(client->wanted, client->held);

	if (!client->space || client->space->shut_out)
		return ETLM_NL;
	return client->busy && sideways ? ETLM_CR : client->held;
}

static bool client_meets_holder(const struct client *client, unsigned mode)
{
	for (unsigned node = 0; node < SIM_NODES; node++)
		if (node != client->node &&
		    !etlm_compatible(client_usable_mode(&client->resource->clients[node]), mode))
			return true;
	return false;
}

static void client_check_lvb(const struct client *client)
{
	static const char zeros[ETLM_LVB_BYTES];
	const struct resource *resource = client->resource;
	bool invalid = client->lksb.sb_flags & DLM_SBF_VALNOTVALID;
	bool latest = !memcmp(client->lvb, resource->lvb, ETLM_LVB_BYTES);

	/* It keeps no writer out. */
	if (client->wanted == ETLM_CR)
		return;
	if (!etlm_shares_lvb(resource->name)) {
		REQUIRE(client->held != ETLM_NL || !memcmp(client->lvb, zeros, ETLM_LVB_BYTES),
			WHO " read a stale value block", WHOM(client));
	} else {
		REQUIRE(latest || (invalid && resource->lvb_lost), WHO " read a stale value block",
			WHOM(client));
		REQUIRE(invalid == resource->lvb_invalid || (invalid && resource->lvb_doubtful),
			WHO " was misled about its value block's validity", WHOM(client));
	}
}

static void client_check_grant(const struct client *client)
{
	REQUIRE(!client_meets_holder(client, client->wanted),
		WHO " was granted %s beside a conflict", WHOM(client),
		schema_mode_text(client->wanted));
	REQUIRE(client->space->table.mount.generation >= client->grant_generation,
		WHO " was granted before it heard of an earlier change of members", WHOM(client));
	if (client->flags & DLM_LKF_VALBLK && !etlm_covers(client->reported, client->wanted))
		client_check_lvb(client);
}

static void client_take_grant(struct client *client)
{
	if (!client->space->shut_out)
		client_check_grant(client);
	client->granted = true;
	client->held = client->reported = client->wanted;
	client->blocking = 0;
	client_note(client, schema_mode_text(client->held),
		    client->lksb.sb_flags & DLM_SBF_VALNOTVALID ? "/invalid" : "");
}

static void client_take_failure(struct client *client, int status)
{
	REQUIRE(client->unlocking || !etlm_covers(client->reported, client->wanted) ||
			client->wanted == ETLM_NL,
		WHO " failed to lower its lock", WHOM(client));
	if (status == -DLM_EUNLOCK && client->unlocking) {
		client_note(client, "unlocked", "");
		client->granted = false;
		client->reported = ETLM_NL;
	} else if (status == -EAGAIN && client->flags & DLM_LKF_NOQUEUE) {
		REQUIRE(client->met_obstacle || client->space->shut_out ||
				!client->resource->observed,
			WHO " was refused though nothing was in its way", WHOM(client));
		client_note(client, "EAGAIN", "");
	} else if (status == -EDEADLK && client->held != ETLM_NL) {
		client_note(client, "EDEADLK", "");
	} else {
		REQUIRE(status == -DLM_ECANCEL && client->cancelled, WHO " got status %d",
			WHOM(client), status);
		client_note(client, "ECANCEL", "");
	}
	if (!client->granted)
		client->space = NULL;
}

static void client_ast(void *arg)
{
	struct client *client = arg;

	REQUIRE(client->busy, WHO " got a completion that it did not wait for", WHOM(client));
	if (client->lksb.sb_status || client->unlocking)
		client_take_failure(client, client->lksb.sb_status);
	else
		client_take_grant(client);
	client->busy = client->unlocking = false;
}

static void client_bast(void *arg, int mode)
{
	struct client *client = arg;
	struct etlm_name name = client->resource->name;

	REQUIRE(!etlm_compatible(client->reported, mode), WHO " was told that it blocks %s",
		WHOM(client), schema_mode_text(mode));
	REQUIRE(client->resource->modes_asked & ETLM_BIT(mode) ||
			(name.type == ETLM_INODE && name.number != SIM_BUSY_BLOCK),
		WHO " got an invented callback", WHOM(client));
	client->blocking |= ETLM_BIT(mode);
	client_note(client, "bast:", schema_mode_text(mode));
}

static void client_lower(struct client *client, unsigned mode)
{
	struct resource *resource = client->resource;

	if (etlm_writes_lvb(client->held) && gfs2_uses_lvb(resource->name) &&
	    !client->space->shut_out) {
		memcpy(resource->lvb, client->lvb, ETLM_LVB_BYTES);
		resource->lvb_invalid = false;
	}
	if (mode != client->held && !client->lowered_at) {
		client->lowered_at = ++releases;
		client->lowered_to = mode;
	}
	client->held = mode;
}

int client_lock(struct client *client, struct sim_space *space, unsigned mode, uint32_t flags)
{
	const struct table_caller caller = { &client->lksb, client_ast, client_bast, client };
	bool lowers = etlm_covers(client->held, mode);
	int error;

	if (client->granted)
		flags |= DLM_LKF_CONVERT | (lowers || flags & DLM_LKF_NOQUEUE ? 0 : DLM_LKF_QUECVT);
	if (gfs2_uses_lvb(client->resource->name))
		flags |= DLM_LKF_VALBLK;
	client->lksb.sb_lvbptr = flags & DLM_LKF_VALBLK ? client->lvb : NULL;

	TRACE(WHO " asks for %s flags=%x", WHOM(client), schema_mode_text(mode), flags);
	error = table_lock(&space->table, client->resource->name, (int)mode, flags, &caller);
	if (error)
		return error;
	client->space = space;
	client->busy = true;
	client->cancelled = client->canceller.arg;
	client->wanted = mode;
	client->flags = flags;
	client->met_obstacle = false;
	client->grant_generation = 0;
	client->resource->modes_asked |= ETLM_BIT(mode);
	if (lowers)
		client_lower(client, mode);
	return 0;
}

int client_unlock(struct client *client)
{
	int error = table_unlock(&client->space->table, client->lksb.sb_lkid, DLM_LKF_VALBLK, NULL,
				 client);

	TRACE(WHO " unlocks", WHOM(client));
	if (error)
		return error;
	client->busy = client->unlocking = true;
	client_lower(client, ETLM_NL);
	return 0;
}

static void client_end_cancel(struct client *client)
{
	if (client->canceller.arg)
		table_cancel_end(&client->cancelling_in->table, &client->canceller);
	client->canceller.arg = NULL;
}

void client_begin_cancel(struct client *client, struct sim_space *space)
{
	TRACE(WHO " cancels", WHOM(client));
	client_end_cancel(client);
	client->cancelled = true;
	client->cancelling_in = space;
	client->canceller.arg = client;
	table_cancel_begin(&space->table, client->lksb.sb_lkid, &client->canceller);
}

void client_cancel(struct client *client)
{
	client_begin_cancel(client, client->space);
	client_end_cancel(client);
}

void client_fail(struct client *client)
{
	struct resource *resource = client->resource;

	resource->lvb_invalid |= etlm_writes_lvb(client->held) && gfs2_uses_lvb(resource->name);
	resource->lvb_doubtful = resource->lvb_lost = true;
}

void client_forget(struct client *client)
{
	struct resource *resource = client->resource;

	if (etlm_writes_lvb(client->held) && !client->space->shut_out)
		resource->lvb_invalid = gfs2_uses_lvb(resource->name);
	/* It may have been granted more than it has heard of. */
	if (client->busy && etlm_writes_lvb(client->wanted))
		resource->lvb_doubtful = true;
	client->space = NULL;
	client->granted = client->busy = client->unlocking = false;
	client->held = client->reported = ETLM_NL;
	client->blocking = 0;
	client->lowered_at = 0;
}
