// SPDX-License-Identifier: Apache-2.0
#include "model/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"

/* With default timing, etcd raises any shorter lease to this. */
#define MIN_TTL_S 2

void store_init(struct store *store)
{
	*store = (struct store){
		.strings = arena_new(),
		.revision = 1,
		.kvs = must_calloc(1, sizeof(*store->kvs)),
	};
}

void store_fini(struct store *store)
{
	arena_free(store->strings);
	free(store->kvs);
	free(store->events);
	free(store->leases);
}

bool store_span_has(struct etcd_span span, const char *key)
{
	int order = strcmp(key, span.key);

	return span.end ? order >= 0 && strcmp(key, span.end) < 0 : order == 0;
}

static size_t first_at_or_after(const struct store *store, const char *key)
{
	size_t low = 0, high = store->kv_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(store->kvs[middle].key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t store_range(const struct store *store, struct etcd_span span, const struct etcd_kv **kvs)
{
	size_t first = first_at_or_after(store, span.key), end = first;

	while (end < store->kv_count && store_span_has(span, store->kvs[end].key))
		end++;
	*kvs = store->kvs + first;
	return end - first;
}

void store_put(struct store *store, const char *key, const char *value, int64_t lease)
{
	size_t index = first_at_or_after(store, key);
	struct etcd_kv kv = {
		.key_size = strlen(key),
		.value_size = strlen(value),
		.revision = store->revision + 1,
		.lease = lease,
	};

	kv.key = arena_copy(store->strings, key, kv.key_size);
	kv.value = arena_copy(store->strings, value, kv.value_size);
	if (index == store->kv_count || strcmp(store->kvs[index].key, key) != 0) {
		(void)APPEND(store->kvs, store->kv_count);
		memmove(store->kvs + index + 1, store->kvs + index,
			(store->kv_count - index - 1) * sizeof(kv));
	}
	store->kvs[index] = kv;
	*APPEND(store->events, store->event_count) = kv;
}

static void delete_run(struct store *store, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++) {
		*APPEND(store->events, store->event_count) = (struct etcd_kv){
			.key = store->kvs[i].key,
			.key_size = store->kvs[i].key_size,
			.value = "",
			.revision = store->revision + 1,
			.deleted = true,
		};
	}
	store->kv_count -= count;
	memmove(store->kvs + first, store->kvs + first + count,
		(store->kv_count - first) * sizeof(*store->kvs));
}

void store_delete(struct store *store, struct etcd_span span)
{
	const struct etcd_kv *kvs;
	size_t count = store_range(store, span, &kvs);

	if (count)
		delete_run(store, (size_t)(kvs - store->kvs), count);
}

void store_commit(struct store *store)
{
	if (store->event_count)
		store->revision = store->events[store->event_count - 1].revision;
}

size_t store_forget_before(struct store *store, int64_t revision)
{
	size_t count = 0;

	while (count < store->event_count && store->events[count].revision < revision)
		count++;
	store->event_count -= count;
	if (count)
		memmove(store->events, store->events + count,
			store->event_count * sizeof(*store->events));
	return count;
}

static uint64_t bytes_of(const struct etcd_kv *kvs, size_t count)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += kvs[i].key_size + kvs[i].value_size;
	return bytes;
}

uint64_t store_used_bytes(const struct store *store)
{
	return bytes_of(store->kvs, store->kv_count) + bytes_of(store->events, store->event_count);
}

static struct store_lease *find_lease(const struct store *store, int64_t id)
{
	for (size_t i = 0; i < store->lease_count; i++) {
		if (store->leases[i].id == id)
			return &store->leases[i];
	}
	return NULL;
}

const struct store_lease *store_lease_find(const struct store *store, int64_t id)
{
	return find_lease(store, id);
}

const struct store_lease *store_lease_renew(struct store *store, int64_t id)
{
	struct store_lease *lease = find_lease(store, id);

	if (lease)
		lease->expires_ms = store->now_ms + (uint64_t)lease->ttl_s * 1000;
	return lease;
}

const struct store_lease *store_lease_grant(struct store *store, int64_t ttl_s)
{
	struct store_lease *lease = APPEND(store->leases, store->lease_count);

	lease->id = ++store->last_lease;
	lease->ttl_s = ttl_s < MIN_TTL_S ? MIN_TTL_S : ttl_s;
	return store_lease_renew(store, lease->id);
}

int store_lease_revoke(struct store *store, int64_t id)
{
	struct store_lease *lease = find_lease(store, id);

	if (!lease)
		return -ENOENT;
	store->lease_count--;
	memmove(lease, lease + 1,
		(size_t)(store->leases + store->lease_count - lease) * sizeof(*lease));
	for (size_t i = 0; i < store->kv_count;) {
		if (store->kvs[i].lease == id)
			delete_run(store, i, 1);
		else
			i++;
	}
	store_commit(store);
	return 0;
}

void store_set_time(struct store *store, uint64_t now_ms)
{
	store->now_ms = now_ms;
	for (size_t i = 0; i < store->lease_count;) {
		if (store->leases[i].expires_ms <= now_ms)
			store_lease_revoke(store, store->leases[i].id);
		else
			i++;
	}
}
