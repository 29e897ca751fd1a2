// SPDX-License-Identifier: Apache-2.0
/* The keys of holds, waits, value blocks and claims. */
#include <inttypes.h>
#include <stdio.h>

#include "base/must.h"
#include "etcd/scan.h"
#include "etcd/schema.h"
#include "etcd/schema_file.h"

#define OFFSET_DIGITS 3

static const char *const kind_names[] = {
	[KEY_CLAIM] = "claim/", [KEY_HOLD] = "hold/",	  [KEY_JOURNAL] = "journal/",
	[KEY_LVB] = "lvb/",	[KEY_ROSTER] = "member/", [KEY_WAIT] = "wait/",
};
static const char *const type_names[ETLM_TYPES] = {
	NULL, "nondisk", "inode", "rgrp", "meta", "iopen", "flock", "plock", "quota", "journal",
};
static const char *const mode_names[ETLM_MODES] = { "NL", "CR", "CW", "PR", "PW", "EX" };
static const char *const wait_states[] = { "queued", "trying", "asking", "granted", "refused" };
static const char *const lvb_states[] = { "absent", "valid:", "invalid:" };

const char *schema_mode_text(unsigned mode)
{
	return mode_names[mode];
}

const char *schema_type_text(unsigned type)
{
	return type_names[type];
}

enum space_key schema_kind_of(const char *space, const char *key)
{
	struct scan scan = { .next = key + strlen(space) };
	unsigned kind = scan_choice(&scan, kind_names, ARRAY_SIZE(kind_names));

	return scan.failed ? KEY_UNKNOWN : kind;
}

struct etcd_span schema_all_of(struct arena *arena, const char *space, enum space_key kind)
{
	return etcd_prefix(arena, arena_printf(arena, "%s%s", space, kind_names[kind]));
}

struct etcd_span schema_watched(struct arena *arena, const char *space)
{
	return (struct etcd_span){ schema_all_of(arena, space, KEY_ROSTER).key,
				   schema_all_of(arena, space, KEY_WAIT).end };
}

const char *schema_name_prefix(struct arena *arena, const char *space, enum space_key kind,
			       struct etlm_name name)
{
	return arena_printf(arena, "%s%s%s/%016llx", space, kind_names[kind], type_names[name.type],
			    name.number);
}

struct etcd_span schema_range_span(struct arena *arena, const char *space, enum space_key kind,
				   struct etlm_name range)
{
	const char *first = schema_name_prefix(arena, space, kind, range);

	_Static_assert(ETLM_RANGE_NAMES == 1 << (4 * OFFSET_DIGITS), "a range is a key prefix");
	return etcd_prefix(arena, arena_copy(arena, first, strlen(first) - OFFSET_DIGITS));
}

const char *schema_owned_key(struct arena *arena, const char *space, enum space_key kind,
			     struct etlm_name name, const struct node_name *node)
{
	return arena_printf(arena, "%s/%s", schema_name_prefix(arena, space, kind, name),
			    node->text);
}

const char *schema_wait_key(struct arena *arena, const char *space, const struct lock_wait *wait)
{
	if (wait->name.type != ETLM_PLOCK)
		return schema_owned_key(arena, space, KEY_WAIT, wait->name, &wait->node);
	return arena_printf(arena, "%s/%016" PRIx64 "/%s",
			    schema_name_prefix(arena, space, KEY_WAIT, wait->name), wait->request,
			    wait->node.text);
}

const char *schema_hold_key(struct arena *arena, const char *space, struct etlm_name name,
			    unsigned mode, const struct node_name *node)
{
	return arena_printf(arena, "%s/%s/%s", schema_name_prefix(arena, space, KEY_HOLD, name),
			    mode_names[mode], node ? node->text : "");
}

const char *schema_journal_key(struct arena *arena, const char *space, uint64_t journal)
{
	return arena_printf(arena, "%s%s%016" PRIx64, space, kind_names[KEY_JOURNAL], journal);
}

bool schema_parse_journal(const char *space, const struct etcd_kv *kv, uint64_t *journal)
{
	struct scan key = scan_key(kv, space), value = scan_value(kv);

	scan_expect(&key, kind_names[KEY_JOURNAL]);
	*journal = scan_hex(&key, 16);
	scan_expect(&value, SCHEMA_JOURNAL_VALUE);
	return scan_finished(&key) && scan_finished(&value);
}

const char *schema_hold_value(struct arena *arena, uint64_t request)
{
	return arena_printf(arena, "request=%" PRIu64, request);
}

static char *put_hex(char *text, unsigned value, unsigned digits)
{
	while (digits--)
		*text++ = "0123456789abcdef"[value >> (4 * digits) & 0xf];
	return text;
}

const char *schema_lvb_value(struct arena *arena, const struct etlm_lvb *lvb)
{
	char hex[2 * ETLM_LVB_BYTES + 1] = "";
	char *next = hex;

	for (size_t i = 0; lvb->state != ETLM_LVB_ABSENT && i < ETLM_LVB_BYTES; i++)
		next = put_hex(next, lvb->bytes[i], 2);
	return arena_printf(arena, "%s%s", lvb_states[lvb->state], hex);
}

const char *schema_wait_value(struct arena *arena, const struct lock_wait *wait)
{
	bool granted = wait->state == WAIT_GRANTED;

	if (wait->name.type == ETLM_PLOCK)
		return arena_printf(arena, "%s %s", wait_states[wait->state],
				    file_wait_detail(arena, wait));
	return arena_printf(arena, "%s wanted=%s held=%s request=%" PRIu64 "%s%s",
			    wait_states[wait->state], mode_names[wait->wanted],
			    wait->converts ? mode_names[wait->held] : "none", wait->request,
			    granted ? " lvb=" : "",
			    granted ? schema_lvb_value(arena, &wait->lvb) : "");
}

/* The first offset from @offset on whose bit is @set, or the end of the range. */
static unsigned next_bit(const __u64 *bits, unsigned offset, bool set)
{
	for (; offset < ETLM_RANGE_NAMES; offset += 64 - offset % 64) {
		__u64 rest = (set ? bits[offset / 64] : ~bits[offset / 64]) >> (offset % 64);

		if (rest)
			return offset + __builtin_ctzll(rest);
	}
	return ETLM_RANGE_NAMES;
}

static char *put_runs(char *text, const char *label, const __u64 *bits)
{
	const char *start = text = stpcpy(text, label);

	for (unsigned first, end = 0; (first = next_bit(bits, end, true)) < ETLM_RANGE_NAMES;) {
		end = next_bit(bits, first, false);
		if (text != start)
			*text++ = ',';
		text = put_hex(text, first, OFFSET_DIGITS);
		if (end - first > 1) {
			*text++ = '-';
			text = put_hex(text, end - 1, OFFSET_DIGITS);
		}
	}
	return text;
}

const char *schema_claim_value(struct arena *arena, const struct etlm_claim *claim)
{
	char text[sizeof("EX= PR=") + (size_t)ETLM_RANGE_NAMES * (OFFSET_DIGITS + 1)];
	__u64 shared_only[ETLM_RANGE_WORDS];
	char *end;

	for (unsigned word = 0; word < ETLM_RANGE_WORDS; word++)
		shared_only[word] = claim->shared[word] & ~claim->exclusive[word];
	end = put_runs(put_runs(text, "EX=", claim->exclusive), " PR=", shared_only);
	return arena_copy(arena, text, end - text);
}

static struct scan scan_lock_key(const char *space, const struct etcd_kv *kv, enum space_key kind,
				 struct etlm_name *name)
{
	struct scan key = scan_key(kv, space);

	scan_expect(&key, kind_names[kind]);
	name->type = scan_choice(&key, type_names, ETLM_TYPES);
	scan_expect(&key, "/");
	name->number = scan_hex(&key, 16);
	return key;
}

/* A key that ends in no node's name gets one that no node can have, to tell it from others. */
static bool scan_owner(struct scan *key, struct node_name *node)
{
	const char *rest = key->next;

	scan_expect(key, "/");
	scan_name(key, node->text, sizeof(node->text));
	if (scan_finished(key))
		return true;
	snprintf(node->text, sizeof(node->text), "?%s", rest);
	return false;
}

static unsigned scan_mode(struct scan *scan, const char *label)
{
	scan_expect(scan, label);
	return scan_choice(scan, mode_names, ETLM_MODES);
}

static void scan_lvb(struct scan *scan, struct etlm_lvb *lvb)
{
	*lvb = (struct etlm_lvb){ .state = scan_choice(scan, lvb_states, ARRAY_SIZE(lvb_states)) };
	for (size_t i = 0; lvb->state != ETLM_LVB_ABSENT && i < ETLM_LVB_BYTES; i++)
		lvb->bytes[i] = scan_hex(scan, 2);
}

enum parsed schema_parse_hold(const char *space, const struct etcd_kv *kv, struct lock_hold *hold)
{
	struct scan key = scan_lock_key(space, kv, KEY_HOLD, &hold->name);
	struct scan value = scan_value(kv);

	if (key.failed)
		return PARSED_NAMELESS;
	hold->mode = scan_mode(&key, "/");
	scan_expect(&value, "request=");
	hold->request = scan_decimal(&value, UINT64_MAX);
	if (scan_owner(&key, &hold->node) && hold->mode != ETLM_NL && scan_finished(&value))
		return PARSED;
	/* Its owner, if the key names one, can still release it. */
	if (!scan_finished(&key) || hold->mode == ETLM_NL) {
		hold->node = (struct node_name){ "?" };
		hold->mode = ETLM_EX;
	}
	hold->request = 0;
	return PARSED_DAMAGED;
}

static void scan_wait_detail(struct scan *value, struct lock_wait *wait)
{
	wait->wanted = scan_mode(value, " wanted=");
	wait->converts = !scan_accept(value, " held=none");
	if (wait->converts)
		wait->held = scan_mode(value, " held=");
	scan_expect(value, " request=");
	wait->request = scan_decimal(value, UINT64_MAX);
	if (wait->state == WAIT_GRANTED) {
		scan_expect(value, " lvb=");
		scan_lvb(value, &wait->lvb);
	}
	value->failed |= wait->wanted == ETLM_NL;
}

enum parsed schema_parse_wait(const char *space, const struct etcd_kv *kv, struct lock_wait *wait)
{
	struct scan key, value = scan_value(kv);
	bool owned;

	*wait = (struct lock_wait){ .revision = kv->revision, .state = WAIT_DELETED };
	key = scan_lock_key(space, kv, KEY_WAIT, &wait->name);
	if (key.failed)
		return PARSED_NAMELESS;
	if (wait->name.type == ETLM_PLOCK) {
		scan_expect(&key, "/");
		wait->request = scan_hex(&key, 16);
	}
	owned = scan_owner(&key, &wait->node);
	if (kv->deleted)
		return PARSED;

	wait->state = scan_choice(&value, wait_states, ARRAY_SIZE(wait_states));
	if (wait->name.type == ETLM_PLOCK) {
		scan_expect(&value, " ");
		scan_file_wait_detail(&value, wait);
	} else {
		scan_wait_detail(&value, wait);
	}
	if (owned && scan_finished(&value) && wait->request)
		return PARSED;
	wait->state = WAIT_DAMAGED;
	return PARSED_DAMAGED;
}

enum parsed schema_parse_lvb(const char *space, const struct etcd_kv *kv, struct etlm_lvb *lvb)
{
	struct etlm_name name;
	struct scan key = scan_lock_key(space, kv, KEY_LVB, &name);
	struct scan value = scan_value(kv);

	if (!scan_finished(&key))
		return PARSED_NAMELESS;
	scan_lvb(&value, lvb);
	if (scan_finished(&value) && lvb->state != ETLM_LVB_ABSENT)
		return PARSED;
	lvb->state = ETLM_LVB_INVALID;
	return PARSED_DAMAGED;
}

static void scan_runs(struct scan *scan, const char *label, __u64 *bits)
{
	unsigned end = 0;

	scan_expect(scan, label);
	if (*scan->next == ' ' || scan->next == scan->end)
		return;
	do {
		unsigned first = scan_hex(scan, OFFSET_DIGITS);
		bool several = scan_accept(scan, "-");
		unsigned last = several ? scan_hex(scan, OFFSET_DIGITS) : first;

		scan->failed |= (end && first <= end) || (several && last <= first);
		end = last + 1;
		for (; first < end; first += 64 - first % 64)
			bits[first / 64] |= (end - first < 64 ? (1ULL << (end - first)) - 1 : ~0ULL)
					    << (first % 64);
	} while (scan_accept(scan, ","));
}

enum parsed schema_parse_claim(const char *space, const struct etcd_kv *kv, struct etlm_name *range,
			       struct lock_claim *claim)
{
	struct scan key = scan_lock_key(space, kv, KEY_CLAIM, range);
	struct scan value = scan_value(kv);

	if (key.failed || !etlm_claimable(*range) || etlm_range_offset(*range))
		return PARSED_NAMELESS;
	memset(&claim->claim, 0, sizeof(claim->claim));
	scan_runs(&value, "EX=", claim->claim.exclusive);
	scan_runs(&value, " PR=", claim->claim.shared);
	for (unsigned word = 0; word < ETLM_RANGE_WORDS; word++)
		value.failed |= (claim->claim.exclusive[word] & claim->claim.shared[word]) != 0;
	etlm_claim_add(&claim->claim, &claim->claim);
	if (scan_owner(&key, &claim->node) && scan_finished(&value))
		return PARSED;
	memset(&claim->claim, 0xff, sizeof(claim->claim));
	return PARSED_DAMAGED;
}

enum parsed schema_parse_file_claim(struct arena *arena, const char *space,
				    const struct etcd_kv *kv, struct etlm_name *file,
				    struct file_claim *claim)
{
	struct scan key = scan_lock_key(space, kv, KEY_CLAIM, file);
	struct scan value = scan_value(kv);

	if (key.failed || file->type != ETLM_PLOCK)
		return PARSED_NAMELESS;
	claim->bytes = scan_file_claim(&value, arena);
	if (scan_owner(&key, &claim->node) && scan_finished(&value))
		return PARSED;
	claim->bytes.items[0] = etlm_whole_file(ETLM_EX);
	claim->bytes.count = 1;
	return PARSED_DAMAGED;
}
