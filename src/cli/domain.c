// SPDX-License-Identifier: Apache-2.0
#include "cli/domain.h"

#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/must.h"
#include "cli/errand.h"
#include "cli/fields.h"
#include "config/voters.h"
#include "etcd/failure.h"
#include "etcd/schema.h"
#include "fence/files.h"
#include "fs/disk/device.h"
#include "fs/format/keys.h"
#include "fs/inspect/nameplate.h"
#include "fs/mount/protocol.h"
#include "inspect/procfs.h"
#include "tool/client.h"
#include "tool/text.h"

/* So that a command answers within 2 s without etcd. */
#define CHOICE_MS 1500
#define REPORT_MS 100

struct finder {
	struct arena *arena;
	const struct config *config;
	struct domain *cluster, *volumes; /* the latter are those that are mounted here */
	const char *sought;
	enum domain_scope scope;
	uint64_t deadline_ms;
};

static const char *finder_escape(const struct finder *finder, const char *text)
{
	return text_escape(finder->arena, text, strlen(text));
}

static struct domain *finder_new_volume(const struct finder *finder, const char *name)
{
	struct domain *domain = arena_alloc(finder->arena, sizeof(*domain));

	*domain = (struct domain){ .config = *finder->config,
				   .is_etlmfs = true,
				   .option = arena_printf(finder->arena, " --volume %s", name) };
	snprintf(domain->config.cluster, sizeof(domain->config.cluster), "%s", name);
	domain->config.node[0] = domain->config.socket[0] = '\0';
	return domain;
}

static struct domain *finder_mounted(const struct finder *finder, const char *name)
{
	struct domain *domain = finder->volumes;

	while (domain && strcmp(domain->config.cluster, name) != 0)
		domain = domain->next;
	return domain;
}

/* A mount notes the voters that it discovers beside its socket. */
static void finder_adopt(const struct finder *finder, struct config *config,
			 const struct local_mount *mount)
{
	char **endpoints = NULL;
	size_t count = 0;

	snprintf(config->node, sizeof(config->node), "%s", mount->node);
	snprintf(config->socket, sizeof(config->socket), "%s", mount->socket);
	for (size_t i = 0; i < config->endpoint_count; i++)
		*APPEND(endpoints, count) = config->endpoints[i];
	config->endpoints = endpoints;
	voters_recall(config);
	endpoints = config->endpoints;
	config->endpoints = (char **)arena_copy(finder->arena, endpoints,
						config->endpoint_count * sizeof(*endpoints));
	free(endpoints);
}

static void finder_take_mount(struct finder *finder, struct libmnt_fs *fs)
{
	const char *folder = config_runtime_path(finder->arena, finder->config, "fs");
	const dev_t device = mnt_fs_get_devno(fs);
	struct local_mount *mount;
	struct nameplate plate;
	struct domain *domain;

	if (!mnt_fs_match_fstype(fs, MOUNT_TYPE) || !nameplate_read(folder, device, &plate))
		return;
	domain = finder_mounted(finder, plate.volume);
	if (!domain) {
		domain = finder_new_volume(finder, plate.volume);
		LL_APPEND(finder->volumes, domain);
	}
	LL_SEARCH_SCALAR(domain->mounts, mount, device, device);
	if (mount)
		return;
	mount = arena_alloc(finder->arena, sizeof(*mount));
	*mount = (struct local_mount){
		.node = arena_printf(finder->arena, "%s", plate.node.text),
		.socket = arena_printf(finder->arena, "%s/%s/%s/control.sock", folder, plate.volume,
				       plate.node.text),
		.point = finder_escape(finder, mnt_fs_get_target(fs)),
		.device = device,
	};
	if (!domain->mounts)
		finder_adopt(finder, &domain->config, mount);
	LL_APPEND(domain->mounts, mount);
}

static void finder_read_mounts(struct finder *finder)
{
	struct libmnt_table *table = mnt_new_table_from_file("/proc/self/mountinfo");
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
	struct libmnt_fs *fs;

	while (table && !mnt_table_next_fs(table, iterator, &fs))
		finder_take_mount(finder, fs);
	mnt_free_iter(iterator);
	mnt_unref_table(table);
}

void domain_add_mounts(const struct domain *domain, struct mounts *mounts)
{
	struct mounts gfs2 = { 0 };

	if (!domain->is_etlmfs)
		gfs2 = mounts_read("", domain->config.cluster);
	for (size_t i = 0; i < gfs2.count; i++)
		*APPEND(mounts->items, mounts->count) = gfs2.items[i];
	mounts_fini(&gfs2);
	for (const struct local_mount *mount = domain->mounts; mount; mount = mount->next) {
		struct mounted *mounted = APPEND(mounts->items, mounts->count);

		*mounted = (struct mounted){ .device = mount->device, .is_etlmfs = true };
		snprintf(mounted->volume, sizeof(mounted->volume), "%s", domain->config.cluster);
	}
}

/* With a @name of NULL, any. */
static bool finder_has_gfs2(const struct finder *finder, const char *name)
{
	struct mounts mounts = mounts_read("", finder->config->cluster);
	bool has = false;

	for (size_t i = 0; i < mounts.count; i++)
		has |= !name || strcmp(mounts.items[i].volume, name) == 0;
	mounts_fini(&mounts);
	return has;
}

/* These run in an errand. They report "name" and "etlmfs", or else a "failure". */

static void report_volume(const char *name, bool is_etlmfs)
{
	errand_report(json_pack("{ss sb sn}", "name", name, "etlmfs", is_etlmfs, "failure"));
}

static void report_failure(json_t *failure)
{
	errand_report(json_pack("{so}", "failure", failure));
}

static void seek_in_fstab(const struct finder *finder)
{
	struct libmnt_table *table = mnt_new_table();
	const char *path = finder->sought, *source = NULL;
	struct problem problem = { 0 };
	struct fs_label label;
	struct device device;
	struct libmnt_fs *fs;

	mnt_table_parse_fstab(table, NULL);
	fs = mnt_table_find_target(table, path, MNT_ITER_BACKWARD);
	if (fs && mnt_fs_match_fstype(fs, "etlmfs"))
		source = mnt_resolve_spec(mnt_fs_get_source(fs), NULL);
	if (!source)
		report_failure(json_sprintf("no volume is mounted on \"%s\", and /etc/fstab has no "
					    "etlmfs disk for it; give the volume's name",
					    finder_escape(finder, path)));
	else if (device_open(&device, source, DEVICE_READ, &problem) ||
		 device_read_label(&device, &label, &problem))
		report_failure(json_string(finder_escape(finder, problem.text)));
	else
		report_volume(label.volume, true);
}

/* With O_PATH, a mount's root opens without a request to the file system. */
static void seek_by_path(const void *arg)
{
	const struct finder *finder = arg;
	const struct mounted *mounted = NULL;
	struct mounts mounts = { 0 };
	struct file_id file = { 0 };
	int fd;

	report_failure(json_sprintf("the lookup of \"%s\" is stuck; give the volume's name",
				    finder_escape(finder, finder->sought)));
	domain_add_mounts(finder->cluster, &mounts);
	for (const struct domain *domain = finder->volumes; domain; domain = domain->next)
		domain_add_mounts(domain, &mounts);
	fd = open(finder->sought, O_PATH | O_CLOEXEC);
	if (fd >= 0 && procfs_identify(gettid(), fd, &file))
		mounted = mounts_find(&mounts, file.device);
	if (mounted)
		report_volume(mounted->volume, mounted->is_etlmfs);
	else
		seek_in_fstab(finder);
}

static void note_super(void *exists, const struct etcd_result *result)
{
	*(bool *)exists = result->results->count;
}

/* A role that is only for the configuration's cluster knows of no etlmfs volume. */
static void seek_in_etcd(const void *arg)
{
	const struct finder *finder = arg;
	const struct domain *domain = finder_new_volume(finder, finder->sought);
	struct arena *arena = finder->arena;
	struct etcd_txn *txn = etcd_txn_new(arena);
	struct client client;
	bool exists = false;

	etcd_get(&txn->then, etcd_key(fs_key(arena, fs_prefix(arena, finder->sought), FS_SUPER)));
	if (!client_init(&client, &domain->config, clock_left_ms(finder->deadline_ms) + 1) &&
	    !client_txn(&client, txn, note_super, &exists)) {
		report_volume(finder->sought, exists);
		return;
	}
	if (finder->scope == SCOPE_ANY_VOLUME && failure_headline(client.error, NULL))
		report_volume(finder->sought, false);
	else
		report_failure(json_string(client_explain(&client)));
}

static json_t *finder_seek(const struct finder *finder)
{
	const char *sought = finder->sought;
	const bool is_path = strchr(sought, '/'), is_here = finder_mounted(finder, sought);
	struct errand errand;

	if (!is_path &&
	    (is_here || !fs_volume_name_valid(sought) || finder_has_gfs2(finder, sought)))
		return json_pack("{ss sb}", "name", sought, "etlmfs", is_here);
	errand_start(&errand, is_path ? seek_by_path : seek_in_etcd, finder);
	return errand_finish_over(
		&errand, finder->deadline_ms + REPORT_MS,
		json_pack("{ss}", "failure", "etcd does not answer: no reply in time"));
}

static const char *finder_pick(const struct finder *finder, struct domains *domains)
{
	json_t *found = finder_seek(finder);
	const char *name = arena_printf(finder->arena, "%s", field_text(found, "name"));
	const char *failure = arena_printf(finder->arena, "%s", field_text(found, "failure"));
	const bool is_etlmfs = json_is_true(json_object_get(found, "etlmfs"));

	json_decref(found);
	if (*failure)
		return failure;
	if (is_etlmfs) {
		struct domain *mounted = finder_mounted(finder, name);

		domains->first = mounted ? mounted : finder_new_volume(finder, name);
		domains->first->next = NULL;
		return NULL;
	}
	if (finder->scope == SCOPE_ETLMFS)
		return arena_printf(
			finder->arena,
			"there is no etlmfs volume \"%s\"; for GFS2, leave out --volume", name);
	*domains = (struct domains){ finder->cluster, name };
	return NULL;
}

/* The volumes of a machine whose /etc/fstab has etlmfs and no GFS2. */
static const char *finder_list_missing(struct finder *finder, struct domains *domains)
{
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
	struct libmnt_table *table = mnt_new_table();
	const char *failure = NULL;
	bool has_gfs2 = false;
	struct libmnt_fs *fs;

	mnt_table_parse_fstab(table, NULL);
	while (!mnt_table_next_fs(table, iterator, &fs))
		has_gfs2 |= mnt_fs_match_fstype(fs, "gfs2");
	mnt_reset_iter(iterator, MNT_ITER_FORWARD);
	while (!has_gfs2 && !failure && !mnt_table_next_fs(table, iterator, &fs)) {
		struct domains one = { 0 };

		finder->sought = mnt_fs_get_target(fs);
		if (!mnt_fs_match_fstype(fs, "etlmfs") || *finder->sought != '/')
			continue;
		failure = finder_pick(finder, &one);
		if (!failure) {
			one.first->is_missing = true;
			LL_APPEND(domains->first, one.first);
		}
	}
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	return failure;
}

const char *domain_option(const struct invocation *invocation)
{
	const char *volume = invocation_option(invocation, "volume");

	if (volume && *volume != '/' && strncmp(volume, "./", 2) != 0 && !schema_name_valid(volume))
		invocation_refuse("no volume can be named", volume);
	return volume;
}

const char *domains_find(struct domains *domains, struct invocation *invocation, const char *volume,
			 enum domain_scope scope, uint64_t deadline_ms)
{
	struct finder finder = { .arena = invocation->arena,
				 .config = invocation_config(invocation),
				 .cluster = arena_alloc(invocation->arena, sizeof(struct domain)),
				 .sought = volume,
				 .scope = scope,
				 .deadline_ms = deadline_ms };
	const char *failure = NULL;
	bool has_etlmd;

	*finder.cluster = (struct domain){ .config = *finder.config, .option = "" };
	finder_read_mounts(&finder);
	*domains = (struct domains){ .first = finder.volumes };
	if (volume)
		return finder_pick(&finder, domains);
	has_etlmd = file_exists(finder.config->socket) || finder_has_gfs2(&finder, NULL);
	if (!has_etlmd && !domains->first && scope == SCOPE_ETLMFS)
		failure = finder_list_missing(&finder, domains);
	if (has_etlmd || !domains->first)
		LL_PREPEND(domains->first, finder.cluster);
	return failure;
}

const struct domain *domain_choose(struct invocation *invocation)
{
	const char *volume = domain_option(invocation);
	struct domains domains;
	const char *failure = domains_find(&domains, invocation, volume, SCOPE_ETLMFS,
					   clock_now_ms() + CHOICE_MS);

	if (failure)
		exit(invocation_fail(invocation, "%s", failure));
	if (domains.first->is_etlmfs && domains.first->next)
		invocation_refuse("several etlmfs volumes are in use here; name one, as in",
				  domains.first->option + 1);
	if (domains.first->is_etlmfs && !volume)
		fprintf(stderr, "note: this is about the etlmfs volume %s\n",
			domains.first->config.cluster);
	return domains.first;
}
