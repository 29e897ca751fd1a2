// SPDX-License-Identifier: Apache-2.0
/* The keys that say who has a lockspace mounted. */
#include <inttypes.h>

#include "etcd/scan.h"
#include "etcd/schema.h"

const char *schema_epoch_key(struct arena *arena, const char *space)
{
	return arena_printf(arena, "%smember/epoch", space);
}

const char *schema_slot_key(struct arena *arena, const char *space, const char *kind, unsigned slot)
{
	return arena_printf(arena, "%smember/%s/%02x", space, kind, slot);
}

bool schema_is_presence(const char *space, const char *key)
{
	return scan_accept(&(struct scan){ .next = key + strlen(space) }, "member/present/");
}

struct etcd_span schema_barriers(struct arena *arena, const char *space)
{
	return etcd_prefix(arena, arena_printf(arena, "%smember/recovery/", space));
}

static void scan_generation(struct scan *value, uint32_t *generation)
{
	scan_expect(value, "generation=");
	*generation = scan_decimal(value, UINT32_MAX - 1);
	value->failed |= !*generation;
}

static void scan_slot(struct scan *value, struct roster_slot *slot)
{
	struct identity *identity = &slot->owner.identity;
	struct fence_handle *handle = &slot->owner.handle;

	scan_expect(value, "node=");
	scan_name(value, identity->node.text, sizeof(identity->node.text));
	scan_expect(value, " boot=");
	scan_name(value, identity->boot, sizeof(identity->boot));
	scan_field(value, " machine=", identity->machine, sizeof(identity->machine));
	scan_expect(value, " generation=");
	slot->owner.node_generation = scan_decimal(value, INT64_MAX);
	scan_expect(value, " joined=");
	slot->joined = scan_decimal(value, UINT32_MAX);
	scan_expect(value, " key=");
	handle->key = scan_hex(value, 16);
	scan_field(value, " plug=", handle->plug, sizeof(handle->plug));
	scan_field(value, " instance=", handle->instance, sizeof(handle->instance));
	scan_expect(value, " watchdog_ms=");
	handle->watchdog_ms = scan_decimal(value, UINT32_MAX);
	if (scan_accept(value, " timer_ms=")) {
		handle->timer_ms = scan_decimal(value, UINT32_MAX);
		value->failed |= !handle->timer_ms;
	}
}

static const char *slot_value(struct arena *arena, const struct tenant *tenant, uint32_t joined)
{
	uint32_t timer_ms = tenant->handle.timer_ms;

	return arena_printf(arena,
			    "node=%s boot=%s machine=%s generation=%" PRIu64 " joined=%" PRIu32
			    " key=%016" PRIx64 " plug=%s instance=%s watchdog_ms=%" PRIu32 "%s",
			    tenant->identity.node.text, tenant->identity.boot,
			    tenant->identity.machine, tenant->node_generation, joined,
			    tenant->handle.key, tenant->handle.plug, tenant->handle.instance,
			    tenant->handle.watchdog_ms,
			    timer_ms ? arena_printf(arena, " timer_ms=%" PRIu32, timer_ms) : "");
}

static bool parse_roster(const char *space, const struct etcd_kv *kv, struct roster *roster)
{
	enum { FAILED, PRESENT, RECOVERY, SLOT, KINDS };
	static const char *const kinds[KINDS] = { "failed/", "present/", "recovery/", "slot/" };
	struct scan key = scan_key(kv, space), value = scan_value(kv);
	struct roster_slot *slot;
	struct node_name fencer;
	unsigned kind, number;

	scan_expect(&key, "member/");
	if (scan_accept(&key, "epoch")) {
		roster->revision = kv->revision;
		scan_generation(&value, &roster->generation);
		return scan_finished(&key) && scan_finished(&value);
	}
	kind = scan_choice(&key, kinds, KINDS);
	number = scan_hex(&key, 2);
	if (!scan_finished(&key) || !number || number > ETLM_SLOTS)
		return false;

	slot = &roster->slots[number];
	if (number > roster->last_slot)
		roster->last_slot = number;
	if (kind == FAILED) {
		scan_generation(&value, &slot->failed);
	} else if (kind == PRESENT) {
		scan_expect(&value, "called=");
		slot->present = kv->revision;
		slot->called = scan_accept(&value, "now")
				       ? kv->revision
				       : (int64_t)scan_decimal(&value, kv->revision);
		value.failed |= !slot->called;
	} else if (kind == RECOVERY) {
		scan_expect(&value, "fencer=");
		scan_name(&value, fencer.text, sizeof(fencer.text));
		slot->barrier_revision = kv->revision;
	} else {
		slot->taken = true;
		slot->revision = kv->revision;
		scan_slot(&value, slot);
	}
	/* The epoch sorts first, and no other key exists without it. */
	return scan_finished(&value) && roster->generation;
}

bool schema_parse_roster(const char *space, const struct etcd_kv *kv, struct roster *roster)
{
	bool valid = parse_roster(space, kv, roster);

	roster->damaged |= !valid;
	return valid;
}

struct etcd_txn *schema_presence_txn(struct arena *arena, const char *space, unsigned slot,
				     int64_t called)
{
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_put(&txn->then, schema_slot_key(arena, space, "present", slot),
		 called ? arena_printf(arena, "called=%" PRId64, called) : "called=now");
	return txn;
}

struct etcd_txn *schema_roster_txn(struct arena *arena, const char *space,
				   const struct roster_change *change, const struct tenant *joiner)
{
	static const char *const owned[] = { "present", "recovery", "slot" };
	const char *generation = arena_printf(arena, "generation=%" PRIu32, change->generation);
	const char *epoch = schema_epoch_key(arena, space);
	bool joins = change->kind == ROSTER_JOIN;
	struct etcd_txn *txn =
		joins ? schema_presence_txn(arena, space, change->slot, 0) : etcd_txn_new(arena);

	etcd_if_written_at(txn, epoch, change->revision);
	if (change->kind == ROSTER_DISSOLVE) {
		/* Value blocks too, since fsck or mkfs may change the disk before the next mount.
		 */
		etcd_delete(&txn->then, etcd_prefix(arena, space));
		return txn;
	}
	if (joins)
		etcd_put(&txn->then, schema_slot_key(arena, space, "slot", change->slot),
			 slot_value(arena, joiner, change->generation));
	if (change->kind == ROSTER_FAIL || change->kind == ROSTER_EVICT)
		etcd_put(&txn->then, schema_slot_key(arena, space, "failed", change->slot),
			 generation);
	if (change->kind == ROSTER_LEAVE || change->kind == ROSTER_EVICT)
		for (size_t i = 0; i < sizeof(owned) / sizeof(*owned); i++)
			etcd_delete(&txn->then, etcd_key(schema_slot_key(arena, space, owned[i],
									 change->slot)));
	etcd_put(&txn->then, epoch, generation);
	return txn;
}
