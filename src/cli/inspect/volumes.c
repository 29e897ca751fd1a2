// SPDX-License-Identifier: Apache-2.0
/*
 * etcd counts all the keys of a span, whatever the limit of the read. So only the gaps between
 * the known volumes are read, and those are mostly empty.
 */
#include "cli/inspect/volumes.h"

#include "cli/volume_names.h"
#include "etcd/schema.h"
#include "fs/format/keys.h"

static void volumes_add(struct volumes *volumes, const char *name)
{
	volumes->items[volumes->count++] = (struct volume_keys){
		.name = arena_printf(volumes->arena, "%s", name),
		.space = schema_space_prefix(volumes->arena, volumes->cluster, name),
	};
}

void volumes_add_etlmfs(struct volumes *volumes, const struct domain *domain)
{
	const char *name = domain->config.cluster;

	if (volumes->count < MAX_VOLUMES)
		volumes->items[volumes->count++] =
			(struct volume_keys){ name, schema_space_prefix(volumes->arena, name, name),
					      fs_prefix(volumes->arena, name) };
}

void volumes_init(struct volumes *volumes, struct arena *arena, const struct domain *domain,
		  const char *only)
{
	struct mounts mounts = { 0 };

	*volumes = (struct volumes){ .arena = arena, .fixed = only };
	if (domain->is_etlmfs) {
		volumes_add_etlmfs(volumes, domain);
		return;
	}
	volumes->cluster = domain->config.cluster;
	if (only)
		volumes_add(volumes, only);
	else
		domain_add_mounts(domain, &mounts);
	for (size_t i = 0; i < mounts.count && i < MAX_VOLUMES; i++)
		volumes_add(volumes, mounts.items[i].volume);
	mounts_fini(&mounts);
}

/* The space of the first known volume from @key on, or NULL. */
static const char *volumes_next(const struct volumes *volumes, const char *key)
{
	const char *next = NULL;

	for (size_t i = 0; i < volumes->count; i++) {
		const char *space = volumes->items[i].space;

		if (!volumes->items[i].files && strcmp(space, key) >= 0 &&
		    (!next || strcmp(space, next) < 0))
			next = space;
	}
	return next;
}

static int volumes_search(struct volumes *volumes, struct sprint *sprint, struct arena *arena)
{
	struct volume_search search;

	volume_search_init(&search, arena, volumes->cluster);
	while (search.rest.key) {
		const char *known = volumes_next(volumes, search.rest.key);
		int error = sprint_txn(sprint, volume_search_ask(&search, known),
				       volume_search_take, &search);

		if (error)
			return error;
		if (search.found && volumes->count == MAX_VOLUMES) {
			snprintf(sprint->error, sizeof(sprint->error),
				 "there are over %d volumes; name one with --volume", MAX_VOLUMES);
			return -E2BIG;
		}
		if (search.found)
			volumes_add(volumes, search.found);
	}
	return 0;
}

static void note_key(void *exists, const struct etcd_kv *kv)
{
	(void)kv;
	*(bool *)exists = true;
}

static int volumes_check(const struct volumes *volumes, struct sprint *sprint, struct arena *arena)
{
	const struct volume_keys *volume = &volumes->items[0];
	struct etcd_span epoch = etcd_key(schema_epoch_key(arena, volume->space));
	bool exists = false;
	int error = sprint_page(sprint, arena, &epoch, 1, note_key, &exists);

	if (error || exists)
		return error;
	snprintf(sprint->error, sizeof(sprint->error), NO_SUCH_VOLUME, volume->name);
	return -ENOENT;
}

int volumes_find(struct volumes *volumes, struct sprint *sprint)
{
	struct arena *arena = arena_new();
	int error = 0;

	if (volumes->cluster)
		error = (volumes->fixed ? volumes_check(volumes, sprint, arena)
					: volumes_search(volumes, sprint, arena));
	arena_free(arena);
	return error;
}

bool volumes_have(const struct volumes *volumes, const char *name)
{
	for (size_t i = 0; i < volumes->count; i++)
		if (strcmp(volumes->items[i].name, name) == 0)
			return true;
	return false;
}
