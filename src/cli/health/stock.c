// SPDX-License-Identifier: Apache-2.0
#include "cli/health/stock.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "fs/format/label.h"
#include "fs/format/room.h"

struct reading {
	struct stock *stock;
	const char *prefix;
	uint32_t *drained; /* by arena */
	bool (*take)(const struct reading *reading, const struct etcd_kv *kv);
};

/* These return whether the key is readable. */

static bool take_super(const struct reading *reading, const struct etcd_kv *kv)
{
	struct fs_super super;
	unsigned version;

	if (fs_parse_super(kv, &version, &super))
		return false;
	reading->stock->super = super;
	return true;
}

static bool take_session(const struct reading *reading, const struct etcd_kv *kv)
{
	struct scan value = scan_value(kv);
	struct node_name node;

	scan_name(&value, node.text, sizeof(node.text));
	if (!scan_finished(&value))
		return false;
	json_array_append_new(reading->stock->sessions,
			      json_pack("{ss so}", "node", node.text, "lease",
					json_sprintf("%llx", (unsigned long long)kv->lease)));
	return true;
}

static bool parse_number(const struct reading *reading, const char *table, const struct etcd_kv *kv,
			 uint64_t *number)
{
	return fs_parse_arena_key(reading->prefix, table, kv, number) &&
	       *number < fs_arena_count(&reading->stock->super);
}

static bool take_drain(const struct reading *reading, const struct etcd_kv *kv)
{
	uint64_t number, count;

	if (!parse_number(reading, FS_DRAINS, kv, &number) || !fs_parse_number(kv, &count))
		return false;
	reading->drained[number] = MIN(count, UINT32_MAX);
	return true;
}

static struct arena_owner *stock_owner(struct stock *stock, const struct identity *boot)
{
	struct arena_owner *owner;

	for (size_t i = 0; i < stock->owner_count; i++)
		if (identity_is(&stock->owners[i].boot, boot))
			return &stock->owners[i];
	owner = APPEND(stock->owners, stock->owner_count);
	owner->boot = *boot;
	return owner;
}

static bool take_arena(const struct reading *reading, const struct etcd_kv *kv)
{
	struct stock *stock = reading->stock;
	struct fs_arena record;
	uint32_t size, used;
	uint64_t number;

	if (!parse_number(reading, FS_ARENAS, kv, &number) || !fs_parse_arena(kv, &record))
		return false;
	size = fs_arena_run(&stock->super, number).count;
	used = MIN(record.used, size);
	used -= MIN(reading->drained[number], used);
	stock->used_blocks += used;
	if (record.owned) {
		struct arena_owner *owner = stock_owner(stock, &record.owner);

		owner->arenas++;
		owner->free_blocks += size - used;
	}
	return true;
}

static void reading_visit(void *arg, const struct etcd_kv *kv)
{
	const struct reading *reading = arg;

	if (!reading->take(reading, kv) && reading->stock->unreadable)
		reading->stock->unreadable(reading->stock->arg, kv);
}

static int reading_walk(struct reading *reading, struct client *client, const char *table,
			bool (*take)(const struct reading *, const struct etcd_kv *))
{
	reading->take = take;
	return client_walk(client, fs_key(client->arena, reading->prefix, table), reading_visit,
			   reading);
}

int stock_read(struct stock *stock, struct client *client)
{
	struct reading reading = { .stock = stock,
				   .prefix = fs_prefix(client->arena, client->config->cluster) };
	int error;

	stock->sessions = json_array();
	error = reading_walk(&reading, client, FS_SUPER, take_super);
	if (!error)
		error = reading_walk(&reading, client, FS_SESSIONS, take_session);
	if (error || !stock->super.blocks)
		return error;
	reading.drained = must_calloc(fs_arena_count(&stock->super), sizeof(*reading.drained));
	error = reading_walk(&reading, client, FS_DRAINS, take_drain);
	if (!error)
		error = reading_walk(&reading, client, FS_ARENAS, take_arena);
	free(reading.drained);
	return error;
}

static json_int_t bytes_of(uint64_t blocks)
{
	return (json_int_t)blocks * FS_BLOCK_BYTES;
}

static json_t *describe_space(const struct stock *stock, const struct census *census)
{
	const uint64_t blocks = stock->super.blocks - FS_LABEL_BLOCKS;
	json_t *owners = json_array();
	uint64_t aside = 0;

	for (size_t i = 0; i < stock->owner_count; i++) {
		const struct arena_owner *owner = &stock->owners[i];
		const char *state = "returning";

		if (census_has(census, &owner->boot)) {
			state = "live";
		} else if (!census_knows_cut_off(census, &owner->boot)) {
			state = "set aside";
			aside += owner->free_blocks;
		}
		json_array_append_new(owners,
				      json_pack("{ss ss ss sI sI}", "node", owner->boot.node.text,
						"boot", owner->boot.boot, "state", state, "arenas",
						(json_int_t)owner->arenas, "free_bytes",
						bytes_of(owner->free_blocks)));
	}
	return json_pack("{sI sI sI sI sI sI so}", "size_bytes", bytes_of(blocks), "used_bytes",
			 bytes_of(stock->used_blocks), "free_bytes",
			 bytes_of(blocks - stock->used_blocks - aside), "set_aside_bytes",
			 bytes_of(aside), "arenas", (json_int_t)fs_arena_count(&stock->super),
			 "arena_bytes", bytes_of(stock->super.arena_blocks), "owners", owners);
}

void stock_describe(const struct stock *stock, const struct census *census, json_t *summary)
{
	json_object_set(summary, "sessions", stock->sessions);
	json_object_set_new(summary, "space",
			    stock->super.blocks ? describe_space(stock, census) : json_null());
}

void stock_fini(struct stock *stock)
{
	free(stock->owners);
	json_decref(stock->sessions);
}
