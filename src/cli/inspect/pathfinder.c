// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/pathfinder.h"

#include <sys/prctl.h>
#include <sys/stat.h>

#include "cli/fields.h"
#include "cli/inspect/sprint.h"
#include "fs/format/keys.h"
#include "inspect/evidence.h"
#include "tool/text.h"

struct expedition {
	const struct pathfinder *finder;
	struct arena *arena;
	struct sprint sprint;
	bool connected;
	struct etcd_kv found; /* without a key if there is none */
};

static void expedition_tell(void *arg, const struct lookup *lookup)
{
	(void)arg;
	errand_report(json_pack("{sb si so ss sb sI sI}", "ended", lookup->ended, "error",
				lookup->error, "path",
				text_to_json(lookup->path, strlen(lookup->path)), "volume",
				lookup->volume, "etlmfs", lookup->is_etlmfs, "inode",
				(json_int_t)lookup->inode, "folder", (json_int_t)lookup->folder));
}

static void expedition_keep(void *arg, const struct etcd_kv *kv)
{
	struct expedition *expedition = arg;

	expedition->found = etcd_copy_kv(expedition->arena, kv);
}

static int expedition_connect(struct expedition *expedition, const char *volume)
{
	const struct domain *domain = expedition->finder->domains;

	while (!domain->is_etlmfs || strcmp(domain->config.cluster, volume) != 0)
		domain = domain->next;
	expedition->connected = true;
	return sprint_init(&expedition->sprint, &domain->config, expedition->finder->deadline_ms);
}

static int expedition_get(struct expedition *expedition, const char *volume, const char *table,
			  uint64_t inode, const char *name)
{
	struct arena *arena = expedition->arena;
	struct etcd_span key =
		etcd_key(fs_row_key(arena, fs_prefix(arena, volume), table, inode, name));

	expedition->found.key = NULL;
	if ((!expedition->connected && expedition_connect(expedition, volume)) ||
	    sprint_page(&expedition->sprint, arena, &key, 1, expedition_keep, expedition)) {
		errand_report(json_pack("{ss}", "silence", expedition->sprint.error));
		return -EIO;
	}
	return expedition->found.key ? 0 : -ENOENT;
}

static int expedition_find(void *arg, const struct lookup *lookup, const char *name,
			   struct lookup_entry *found)
{
	struct expedition *expedition = arg;
	int error = expedition_get(expedition, lookup->volume, FS_NAMES, lookup->inode, name);
	struct fs_entry entry;
	size_t size;

	if (error || !fs_parse_entry(&expedition->found, &entry))
		return error ? error : -EUCLEAN;
	*found = (struct lookup_entry){ .inode = entry.inode, .is_folder = S_ISDIR(entry.type) };
	if (!S_ISLNK(entry.type))
		return 0;
	error = expedition_get(expedition, lookup->volume, FS_INODES, entry.inode, FS_TARGET);
	if (error)
		return error;
	found->target = fs_parse_bytes(expedition->arena, &expedition->found, &size);
	return found->target ? 0 : -EUCLEAN;
}

/* The end of the process frees all. */
static void pathfinder_run(const void *arg)
{
	const struct pathfinder *finder = arg;
	const struct domain *first = finder->domains;
	struct expedition expedition = { .finder = finder, .arena = arena_new() };
	const char *root_volume = first->is_etlmfs && !first->mounts ? first->config.cluster : NULL;
	struct mounts mounts = { 0 };

	prctl(PR_SET_NAME, "etlm-lookup");
	for (const struct domain *domain = first; domain; domain = domain->next)
		domain_add_mounts(domain, &mounts);
	lookup_walk(&(struct lookup_host){ .mounts = &mounts,
					   .root_volume = root_volume,
					   .tell = expedition_tell,
					   .find = expedition_find,
					   .arg = &expedition },
		    finder->path);
}

void pathfinder_start(struct pathfinder *finder)
{
	errand_start(&finder->errand, pathfinder_run, finder);
}

void pathfinder_finish(struct pathfinder *finder, struct arena *arena)
{
	struct lookup *lookup = &finder->lookup;
	json_t *last;

	if (finder->finished)
		return;
	last = errand_finish_over(&finder->errand, finder->deadline_ms,
				  json_pack("{ss}", "path", "its start"));
	*lookup = (struct lookup){ .ended = json_is_true(json_object_get(last, "ended")),
				   .error = (int)field_number(last, "error"),
				   .is_etlmfs = json_is_true(json_object_get(last, "etlmfs")),
				   .inode = field_number(last, "inode"),
				   .folder = field_number(last, "folder") };
	COPY_TEXT(lookup->path, field_text(last, "path"));
	COPY_TEXT(lookup->volume, field_text(last, "volume"));
	if (*field_text(last, "silence"))
		finder->silence = arena_printf(arena, "%s", field_text(last, "silence"));
	else if (lookup->is_etlmfs && !lookup->ended)
		finder->silence = "etcd does not answer in time; raise --patience";
	finder->finished = true;
	json_decref(last);
}
