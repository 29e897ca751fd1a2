// SPDX-License-Identifier: Apache-2.0
/* The keys that say who has a lockspace mounted. */
#include <inttypes.h>

#include "etcd/scan.h"
#include "etcd/schema.h"

const char *schema_epoch_key(struct arena *arena, const char *space)
{
	return arena_printf(arena, "%smember/epoch", space);
}

static bool parse_generation(const struct etcd_kv *kv, uint32_t *generation)
{
	uint64_t wide;
	bool valid = schema_parse_generation(kv, &wide);

	*generation = wide;
	return valid;
}

static bool parse_slot(const struct etcd_kv *kv, struct roster_slot *slot)
{
	struct scan scan = scan_value(kv);

	slot->taken = true;
	scan_expect(&scan, "node=");
	scan_name(&scan, slot->owner.node.text, sizeof(slot->owner.node.text));
	scan_expect(&scan, " boot=");
	scan_name(&scan, slot->owner.boot, sizeof(slot->owner.boot));
	scan_expect(&scan, " joined=");
	slot->joined = scan_decimal(&scan, UINT32_MAX);
	return scan_finished(&scan);
}

static bool parse_roster(const char *space, const struct etcd_kv *kv, struct roster *roster)
{
	static const char *const kinds[] = { "failed/", "slot/" };
	struct scan key = scan_key(kv, space);
	unsigned is_slot, slot;

	scan_expect(&key, "member/");
	if (scan_accept(&key, "epoch")) {
		roster->revision = kv->revision;
		return scan_finished(&key) && parse_generation(kv, &roster->generation);
	}
	is_slot = scan_choice(&key, kinds, 2);
	slot = scan_hex(&key, 2);
	if (!scan_finished(&key) || !slot || slot > ETLM_SLOTS)
		return false;
	/* The epoch sorts first, and no other key exists without it. */
	if (is_slot)
		return parse_slot(kv, &roster->slots[slot]) && roster->generation;
	return parse_generation(kv, &roster->slots[slot].failed) && roster->generation;
}

bool schema_parse_roster(const char *space, const struct etcd_kv *kv, struct roster *roster)
{
	bool valid = parse_roster(space, kv, roster);

	roster->damaged |= !valid;
	return valid;
}

struct etcd_txn *schema_roster_txn(struct arena *arena, const char *space,
				   const struct roster_change *change, const struct identity *self)
{
	const char *slot = arena_printf(arena, "%smember/slot/%02x", space, change->slot);
	const char *generation = schema_generation_value(arena, change->generation);
	const char *epoch = schema_epoch_key(arena, space);
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_if_written_at(txn, epoch, change->revision);
	switch (change->kind) {
	case ROSTER_JOIN:
		etcd_put(&txn->then, slot,
			 arena_printf(arena, "node=%s boot=%s joined=%" PRIu32, self->node.text,
				      self->boot, change->generation));
		break;
	case ROSTER_FAIL:
		etcd_put(&txn->then,
			 arena_printf(arena, "%smember/failed/%02x", space, change->slot),
			 generation);
		break;
	case ROSTER_LEAVE:
		etcd_delete(&txn->then, etcd_key(slot));
		break;
	case ROSTER_DISSOLVE:
		/* Value blocks too, since fsck or mkfs may change the disk before the next mount.
		 */
		etcd_delete(&txn->then, etcd_prefix(arena, space));
		return txn;
	}
	etcd_put(&txn->then, epoch, generation);
	return txn;
}
