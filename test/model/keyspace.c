// SPDX-License-Identifier: Apache-2.0
#include "model/keyspace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"

/* With default timing, etcd raises any shorter lease to this. */
#define MIN_TTL_S 2

#define LEAF_KEYS 512

struct leaf {
	size_t count;
	struct etcd_kv kvs[LEAF_KEYS];
};

/* .index may be the leaf's end. */
struct place {
	size_t leaf, index;
};

static struct leaf *add_leaf(struct keyspace *keyspace, size_t position)
{
	(void)APPEND(keyspace->leaves, keyspace->leaf_count);
	memmove(keyspace->leaves + position + 1, keyspace->leaves + position,
		(keyspace->leaf_count - position - 1) * sizeof(*keyspace->leaves));
	return keyspace->leaves[position] = must_calloc(1, sizeof(struct leaf));
}

void keyspace_init(struct keyspace *keyspace)
{
	*keyspace = (struct keyspace){ .strings = arena_new(), .revision = 1 };
	add_leaf(keyspace, 0);
}

void keyspace_fini(struct keyspace *keyspace)
{
	arena_free(keyspace->strings);
	arena_free(keyspace->copies);
	while (keyspace->leaf_count)
		free(keyspace->leaves[--keyspace->leaf_count]);
	free(keyspace->leaves);
	free(keyspace->events);
	free(keyspace->leases);
}

bool keyspace_span_has(struct etcd_span span, const char *key)
{
	int order = strcmp(key, span.key);

	return span.end ? order >= 0 && strcmp(key, span.end) < 0 : order == 0;
}

/* Where @key is, or would go. */
static struct place place_of(const struct keyspace *keyspace, const char *key)
{
	struct place place = { 0 };
	const struct leaf *leaf;

	for (size_t high = keyspace->leaf_count; place.leaf + 1 < high;) {
		size_t middle = (place.leaf + high) / 2;

		if (strcmp(keyspace->leaves[middle]->kvs[0].key, key) <= 0)
			place.leaf = middle;
		else
			high = middle;
	}
	leaf = keyspace->leaves[place.leaf];
	for (size_t high = leaf->count; place.index < high;) {
		size_t middle = (place.index + high) / 2;

		if (strcmp(leaf->kvs[middle].key, key) < 0)
			place.index = middle + 1;
		else
			high = middle;
	}
	return place;
}

/* Moves from the end of a leaf to the next one. NULL past the last key. */
static struct etcd_kv *key_at(const struct keyspace *keyspace, struct place *place)
{
	while (place->leaf < keyspace->leaf_count &&
	       place->index == keyspace->leaves[place->leaf]->count)
		*place = (struct place){ place->leaf + 1, 0 };
	if (place->leaf == keyspace->leaf_count)
		return NULL;
	return &keyspace->leaves[place->leaf]->kvs[place->index];
}

size_t keyspace_range(struct keyspace *keyspace, struct etcd_span span, size_t limit,
		      const struct etcd_kv **kvs)
{
	struct place first = place_of(keyspace, span.key), place;
	size_t count = 0, listed = 0, last_leaf;
	const struct etcd_kv *kv;
	struct etcd_kv *copies;

	kv = key_at(keyspace, &first);
	*kvs = kv ? kv : keyspace->leaves[0]->kvs;
	last_leaf = first.leaf;
	for (place = first; (kv = key_at(keyspace, &place)) && keyspace_span_has(span, kv->key);
	     place.index++, count++) {
		if (!limit || count < limit) {
			last_leaf = place.leaf;
			listed++;
		}
	}
	if (last_leaf == first.leaf)
		return count;

	if (!keyspace->copies)
		keyspace->copies = arena_new();
	*kvs = copies = arena_alloc(keyspace->copies, listed * sizeof(*copies));
	for (size_t i = 0; i < listed; i++, first.index++)
		copies[i] = *key_at(keyspace, &first);
	return count;
}

static uint64_t bytes_of(const struct etcd_kv *kv)
{
	return kv->key_size + kv->value_size;
}

static void add_event(struct keyspace *keyspace, struct etcd_kv event)
{
	*APPEND(keyspace->events, keyspace->event_count) = event;
	keyspace->used_bytes += bytes_of(&event);
	arena_free(keyspace->copies);
	keyspace->copies = NULL;
}

void keyspace_put(struct keyspace *keyspace, const char *key, const char *value, int64_t lease)
{
	struct place place = place_of(keyspace, key);
	struct leaf *leaf = keyspace->leaves[place.leaf];
	struct etcd_kv *slot = leaf->kvs + place.index;
	struct etcd_kv kv = {
		.key_size = strlen(key),
		.value_size = strlen(value),
		.revision = keyspace->revision + 1,
		.lease = lease,
	};

	kv.key = arena_copy(keyspace->strings, key, kv.key_size);
	kv.value = arena_copy(keyspace->strings, value, kv.value_size);
	if (place.index == leaf->count || strcmp(slot->key, key) != 0)
		memmove(slot + 1, slot, (leaf->count++ - place.index) * sizeof(kv));
	else
		keyspace->used_bytes -= bytes_of(slot);
	*slot = kv;
	keyspace->used_bytes += bytes_of(&kv);
	add_event(keyspace, kv);

	if (leaf->count == LEAF_KEYS) {
		struct leaf *upper = add_leaf(keyspace, place.leaf + 1);

		upper->count = leaf->count = LEAF_KEYS / 2;
		memcpy(upper->kvs, leaf->kvs + leaf->count, upper->count * sizeof(kv));
	}
}

/* Afterwards @place is that of the next key. */
static void delete_at(struct keyspace *keyspace, struct place place)
{
	struct leaf *leaf = keyspace->leaves[place.leaf];
	struct etcd_kv *slot = leaf->kvs + place.index;

	add_event(keyspace, (struct etcd_kv){ .key = slot->key,
					      .key_size = slot->key_size,
					      .value = "",
					      .revision = keyspace->revision + 1,
					      .deleted = true });
	keyspace->used_bytes -= bytes_of(slot);
	memmove(slot, slot + 1, (--leaf->count - place.index) * sizeof(*slot));
	if (leaf->count || !place.leaf)
		return;
	free(leaf);
	memmove(keyspace->leaves + place.leaf, keyspace->leaves + place.leaf + 1,
		(--keyspace->leaf_count - place.leaf) * sizeof(*keyspace->leaves));
}

void keyspace_delete(struct keyspace *keyspace, struct etcd_span span)
{
	struct place place = place_of(keyspace, span.key);
	const struct etcd_kv *kv;

	while ((kv = key_at(keyspace, &place)) && keyspace_span_has(span, kv->key))
		delete_at(keyspace, place);
}

void keyspace_commit(struct keyspace *keyspace)
{
	if (keyspace->event_count)
		keyspace->revision = keyspace->events[keyspace->event_count - 1].revision;
}

size_t keyspace_forget_before(struct keyspace *keyspace, int64_t revision)
{
	size_t count = 0;

	while (count < keyspace->event_count && keyspace->events[count].revision < revision)
		keyspace->used_bytes -= bytes_of(&keyspace->events[count++]);
	keyspace->event_count -= count;
	if (count)
		memmove(keyspace->events, keyspace->events + count,
			keyspace->event_count * sizeof(*keyspace->events));
	return count;
}

static struct keyspace_lease *find_lease(const struct keyspace *keyspace, int64_t id)
{
	for (size_t i = 0; i < keyspace->lease_count; i++) {
		if (keyspace->leases[i].id == id)
			return &keyspace->leases[i];
	}
	return NULL;
}

const struct keyspace_lease *keyspace_lease_find(const struct keyspace *keyspace, int64_t id)
{
	return find_lease(keyspace, id);
}

const struct keyspace_lease *keyspace_lease_renew(struct keyspace *keyspace, int64_t id)
{
	struct keyspace_lease *lease = find_lease(keyspace, id);

	if (lease)
		lease->expires_ms = keyspace->now_ms + (uint64_t)lease->ttl_s * 1000;
	return lease;
}

const struct keyspace_lease *keyspace_lease_grant(struct keyspace *keyspace, int64_t ttl_s)
{
	struct keyspace_lease *lease = APPEND(keyspace->leases, keyspace->lease_count);

	lease->id = ++keyspace->last_lease;
	lease->ttl_s = ttl_s < MIN_TTL_S ? MIN_TTL_S : ttl_s;
	return keyspace_lease_renew(keyspace, lease->id);
}

int keyspace_lease_revoke(struct keyspace *keyspace, int64_t id)
{
	struct keyspace_lease *lease = find_lease(keyspace, id);
	const struct etcd_kv *kv;

	if (!lease)
		return -ENOENT;
	keyspace->lease_count--;
	memmove(lease, lease + 1,
		(size_t)(keyspace->leases + keyspace->lease_count - lease) * sizeof(*lease));
	for (struct place place = { 0 }; (kv = key_at(keyspace, &place));) {
		if (kv->lease == id)
			delete_at(keyspace, place);
		else
			place.index++;
	}
	keyspace_commit(keyspace);
	return 0;
}

void keyspace_set_time(struct keyspace *keyspace, uint64_t now_ms)
{
	keyspace->now_ms = now_ms;
	for (size_t i = 0; i < keyspace->lease_count;) {
		if (keyspace->leases[i].expires_ms <= now_ms)
			keyspace_lease_revoke(keyspace, keyspace->leases[i].id);
		else
			i++;
	}
}
