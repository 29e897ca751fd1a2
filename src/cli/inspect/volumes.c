// SPDX-License-Identifier: Apache-2.0
/*
 * etcd counts all the keys of a span, whatever the limit of the read. So only the gaps between
 * the known volumes are read, and those are mostly empty.
 */
#include "cli/inspect/volumes.h"

#include "etcd/scan.h"
#include "etcd/schema.h"
#include "inspect/mounts.h"

struct probe {
	const char *prefix;
	struct node_name found; /* the volume of the first key; empty if it names none */
};

static void volumes_add(struct volumes *volumes, const char *name)
{
	volumes->items[volumes->count++] =
		(struct volume_keys){ arena_printf(volumes->arena, "%s", name),
				      schema_space_prefix(volumes->arena, volumes->cluster, name) };
}

void volumes_init(struct volumes *volumes, struct arena *arena, const char *cluster,
		  const char *only)
{
	struct mounts mounts = only ? (struct mounts){ 0 } : mounts_read("", cluster);

	*volumes = (struct volumes){ .arena = arena, .cluster = cluster, .fixed = only };
	if (only)
		volumes_add(volumes, only);
	for (size_t i = 0; i < mounts.count && i < MAX_VOLUMES; i++)
		volumes_add(volumes, mounts.items[i].volume);
	mounts_fini(&mounts);
}

static void probe_visit(void *arg, const struct etcd_kv *kv)
{
	struct probe *probe = arg;
	struct scan key = scan_key(kv, probe->prefix);

	scan_name(&key, probe->found.text, sizeof(probe->found.text));
	if (!scan_accept(&key, "/"))
		probe->found.text[0] = '\0';
}

/* The space of the first known volume from @key on, or NULL. */
static const char *volumes_next(const struct volumes *volumes, const char *key)
{
	const char *next = NULL;

	for (size_t i = 0; i < volumes->count; i++) {
		const char *space = volumes->items[i].space;

		if (strcmp(space, key) >= 0 && (!next || strcmp(space, next) < 0))
			next = space;
	}
	return next;
}

static int volumes_search(struct volumes *volumes, struct sprint *sprint, struct arena *arena,
			  const char *prefix)
{
	struct etcd_span rest = etcd_prefix(arena, prefix);

	while (rest.key) {
		const char *known = volumes_next(volumes, rest.key);
		struct etcd_span gap = { rest.key, known ? known : rest.end };
		struct probe probe = { .prefix = prefix };
		int error = sprint_page(sprint, arena, &gap, 1, probe_visit, &probe);

		if (error)
			return error;
		if (probe.found.text[0] && volumes->count == MAX_VOLUMES) {
			snprintf(sprint->error, sizeof(sprint->error),
				 "there are over %d volumes; name one with --volume", MAX_VOLUMES);
			return -E2BIG;
		}
		if (probe.found.text[0]) {
			volumes_add(volumes, probe.found.text);
			known = volumes->items[volumes->count - 1].space;
		} else if (gap.key) {
			rest.key = gap.key;
			continue;
		}
		rest.key = known ? etcd_prefix(arena, known).end : NULL;
	}
	return 0;
}

static int volumes_check(const struct volumes *volumes, struct sprint *sprint, struct arena *arena,
			 const char *prefix)
{
	const struct volume_keys *volume = &volumes->items[0];
	struct etcd_span epoch = etcd_key(schema_epoch_key(arena, volume->space));
	struct probe probe = { .prefix = prefix };
	int error = sprint_page(sprint, arena, &epoch, 1, probe_visit, &probe);

	if (error || probe.found.text[0])
		return error;
	snprintf(sprint->error, sizeof(sprint->error), NO_SUCH_VOLUME, volume->name);
	return -ENOENT;
}

int volumes_find(struct volumes *volumes, struct sprint *sprint)
{
	struct arena *arena = arena_new();
	const char *prefix =
		arena_printf(arena, "%sls/", schema_cluster_prefix(arena, volumes->cluster));
	int error = volumes->fixed ? volumes_check(volumes, sprint, arena, prefix)
				   : volumes_search(volumes, sprint, arena, prefix);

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
