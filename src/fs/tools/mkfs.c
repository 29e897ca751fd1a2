// SPDX-License-Identifier: Apache-2.0
/*
 * mkfs.etlmfs: labels the device as unfinished, founds the volume in etcd, and labels the device
 * as finished. So a second run knows what a first one has left, and that it holds no file.
 */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid/uuid.h>

#include "base/syntax.h"
#include "etcd/schema.h"
#include "fs/format/room.h"
#include "fs/tools/registry.h"
#include "fs/tools/signatures.h"
#include "tool/print.h"

#define MIB_BLOCKS ((1 << 20) / FS_BLOCK_BYTES)
#define MIN_MIB 16

static const char usage[] =
	"usage: mkfs.etlmfs [--config FILE] [--force] --name VOLUME DEVICE\n"
	"\n"
	"Makes an empty etlmfs volume of a shared block device, or a plain file, and of keys in\n"
	"the configured etcd. Run it on one node only. If it is cut short, run it again.\n"
	"\n"
	"Options:\n"
	"  -n, --name VOLUME  up to 32 letters, digits, '-' and '_'; new to that etcd\n"
	"  -f, --force        erase what the device holds, unless that is mounted\n"
	"  -c, --config FILE  default: " CONFIG_DEFAULT_PATH "\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"Examples:\n"
	"  mkfs.etlmfs --name home /dev/disk/by-id/wwn-0x6001405a\n"
	"\n"
	"Exit codes:\n"
	"  0  the volume exists\n"
	"  1  refused, or etcd or the device failed\n"
	"  2  a mistake in the command line or the configuration\n";

static const struct option options[] = {
	{ "name", required_argument, NULL, 'n' },   { "force", no_argument, NULL, 'f' },
	{ "config", required_argument, NULL, 'c' }, { "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },	    { 0 },
};

struct mkfs {
	const char *config_path, *name, *path;
	bool force;
	struct device device;
	struct client client;
	struct fs_label old, label;
	struct problem problem;
};

#define REFUSE(mkfs, ...) (problem_set(&(mkfs)->problem, EEXIST, __VA_ARGS__), -EEXIST)

static void mkfs_parse(struct mkfs *mkfs, int argc, char **argv)
{
	const struct syntax syntax = { "mkfs.etlmfs", usage, options, EXIT_USAGE };

	for (int option; (option = syntax_next(&syntax, argc, argv)) != -1;) {
		if (option == 'n')
			mkfs->name = optarg;
		else if (option == 'c')
			mkfs->config_path = optarg;
		else
			mkfs->force = true;
	}
	if (optind != argc - 1)
		syntax_refuse(&syntax, "give one device");
	if (!mkfs->name)
		syntax_refuse(&syntax, "give the volume a name with --name");
	if (!fs_volume_name_valid(mkfs->name))
		syntax_refuse(&syntax, "a volume's name is 1 to %d letters, digits, '-' and '_'",
			      FS_MAX_VOLUME_BYTES);
	mkfs->path = argv[optind];
}

static void take_success(void *arg, const struct etcd_result *result)
{
	*(bool *)arg = result->succeeded;
}

/* Whether a comparison has failed is for a later read to show. */
static int mkfs_commit(struct mkfs *mkfs, const struct etcd_txn *txn)
{
	if (!client_insist(&mkfs->client, txn, NULL, NULL))
		return 0;
	return REFUSE(mkfs, "the volume is unfinished; run this again: %s", mkfs->client.error);
}

struct writers {
	const struct census *census;
	struct node_name node; /* one that may still write, or empty */
};

static void writers_take_arena(void *arg, const struct etcd_kv *kv)
{
	struct writers *writers = arg;
	struct fs_arena record;

	if (fs_parse_arena(kv, &record) && record.owned &&
	    !census_knows_cut_off(writers->census, &record.owner))
		writers->node = record.owner.node;
}

static int mkfs_refuse_if_in_use(struct mkfs *mkfs, const struct registry *old)
{
	struct arena *arena = mkfs->client.arena;
	struct writers writers = { .census = &old->census };

	if (old->census.member_count)
		return REFUSE(mkfs, "%s holds the volume \"%s\", which node %s has mounted",
			      mkfs->path, old->volume, old->census.members->identity.node.text);
	if (client_walk(&mkfs->client, fs_key(arena, fs_prefix(arena, old->volume), FS_ARENAS),
			writers_take_arena, &writers)) {
		problem_set_unreachable(&mkfs->problem, mkfs->client.error);
		return -EHOSTUNREACH;
	}
	if (writers.node.text[0])
		return REFUSE(mkfs,
			      "node %s never unmounted \"%s\" and may still write to %s; mount and "
			      "unmount it there, or see \"etlm fence confirm\"",
			      writers.node.text, old->volume, mkfs->path);
	return 0;
}

/* Keys that outlived their device would describe files that are no more. */
static int mkfs_retire_old_volume(struct mkfs *mkfs, bool deletes)
{
	struct arena *arena = mkfs->client.arena;
	struct etcd_txn *txn = etcd_txn_new(arena);
	struct registry old;
	int error = registry_read(&old, &mkfs->client, mkfs->old.volume, &mkfs->problem);
	bool deleted = false;

	if (error || !registry_has(&old, &mkfs->old))
		goto out;
	error = mkfs_refuse_if_in_use(mkfs, &old);
	if (!error && !deletes)
		fprintf(stderr,
			"mkfs.etlmfs: etcd keeps the volume \"%s\", as this device may be a copy "
			"of "
			"it. If it is gone, delete the keys under %s\n",
			old.volume, schema_cluster_prefix(arena, old.volume));
	if (error || !deletes)
		goto out;
	registry_if_unmounted(&old, txn);
	etcd_delete(&txn->then, etcd_prefix(arena, schema_cluster_prefix(arena, old.volume)));
	if (client_insist(&mkfs->client, txn, take_success, &deleted))
		error = REFUSE(mkfs, "the old volume may be gone; run this again: %s",
			       mkfs->client.error);
	else if (!deleted)
		error = REFUSE(mkfs, "a node has just mounted the volume \"%s\"", old.volume);
out:
	registry_fini(&old);
	return error;
}

static int mkfs_refuse_taken_name(struct mkfs *mkfs, const struct registry *registry)
{
	return REFUSE(mkfs, "etcd has %s \"%s\" already; choose another name",
		      registry->super_error == -ENOENT ? "a cluster" : "a volume", mkfs->name);
}

/* Refuses, or leaves no trace of what the device held. */
static int mkfs_make_way(struct mkfs *mkfs)
{
	struct problem finding;
	const int found = device_read_label(&mkfs->device, &mkfs->old, &finding);
	const bool is_labelled = !found || found == -ERANGE || found == -EINPROGRESS;
	/* A snapshot has the label of its original, whose files the keys are half of. */
	const bool deletes =
		found == -EINPROGRESS || (!found && !strcmp(mkfs->old.volume, mkfs->name));
	struct registry registry;
	int error = 0;

	if (!found && !mkfs->force)
		return REFUSE(mkfs, "%s holds the etlmfs volume \"%s\"; --force erases it",
			      mkfs->path, mkfs->old.volume);
	if (found == -EIO)
		return REFUSE(mkfs, "%s", finding.text);
	if (found != -ENODATA && found != -EINPROGRESS && !mkfs->force)
		return REFUSE(mkfs, "%s; --force erases it", finding.text);
	if (!mkfs->force && (error = signatures_clear(&mkfs->device, false, &mkfs->problem)))
		return error;

	error = registry_read(&registry, &mkfs->client, mkfs->name, &mkfs->problem);
	if (!error && registry.taken && !(deletes && registry_has(&registry, &mkfs->old)))
		error = mkfs_refuse_taken_name(mkfs, &registry);
	registry_fini(&registry);
	if (!error && is_labelled)
		error = mkfs_retire_old_volume(mkfs, deletes);
	if (!error && mkfs->force)
		error = signatures_clear(&mkfs->device, true, &mkfs->problem);
	return error;
}

static int mkfs_found_volume(struct mkfs *mkfs)
{
	struct arena *arena = mkfs->client.arena;
	struct etcd_txn *txn = etcd_txn_new(arena);
	struct fs_attr root = { .mode = S_IFDIR | 0755, .uid = geteuid(), .gid = getegid() };
	struct fs_super super = { .blocks = mkfs->label.blocks,
				  .arena_blocks = fs_arena_blocks(mkfs->label.blocks) };
	struct registry registry;
	int error;

	memcpy(super.uuid, mkfs->label.uuid, sizeof(super.uuid));
	clock_gettime(CLOCK_REALTIME, &root.ctime);
	root.atime = root.mtime = root.ctime;
	etcd_if_empty(txn, etcd_prefix(arena, schema_cluster_prefix(arena, mkfs->name)));
	etcd_put(&txn->then, schema_format_key(arena, mkfs->name),
		 schema_format_value(arena, super.uuid));
	fs_put_new_volume(&txn->then, fs_prefix(arena, mkfs->name), &super, &root);
	error = mkfs_commit(mkfs, txn);
	if (error)
		return error;
	error = registry_read(&registry, &mkfs->client, mkfs->name, &mkfs->problem);
	if (!error && !registry_has(&registry, &mkfs->label))
		error = mkfs_refuse_taken_name(mkfs, &registry);
	registry_fini(&registry);
	return error;
}

static int mkfs_make(struct mkfs *mkfs)
{
	struct fs_label *label = &mkfs->label;
	uuid_t uuid;
	int error;

	if (mkfs->device.blocks < MIN_MIB * MIB_BLOCKS)
		return REFUSE(mkfs, "%s is too small: a volume needs %d MiB", mkfs->path, MIN_MIB);
	uuid_generate_random(uuid);
	uuid_unparse_lower(uuid, label->uuid);
	snprintf(label->volume, sizeof(label->volume), "%s", mkfs->name);
	label->blocks = MIN(mkfs->device.blocks, FS_MAX_BLOCKS - 1);

	error = mkfs_make_way(mkfs);
	if (!error)
		error = device_write_label(&mkfs->device, label, &mkfs->problem);
	if (!error)
		error = mkfs_found_volume(mkfs);
	label->finished = true;
	return error ? error : device_write_label(&mkfs->device, label, &mkfs->problem);
}

int main(int argc, char **argv)
{
	struct mkfs mkfs = { .config_path = CONFIG_DEFAULT_PATH };
	int error, exit_code = EXIT_FAILURE;
	struct config config;

	mkfs_parse(&mkfs, argc, argv);
	error = device_open(&mkfs.device, mkfs.path, DEVICE_OWN, &mkfs.problem);
	if (!error) {
		error = registry_connect(&mkfs.client, &config, mkfs.config_path, &mkfs.problem);
		exit_code = error == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	}
	if (!error) {
		error = mkfs_make(&mkfs);
		client_fini(&mkfs.client);
		config_fini(&config);
	}
	device_close(&mkfs.device);
	if (error) {
		fprintf(stderr, "error: %s\n", mkfs.problem.text);
		return exit_code;
	}
	print_line("made volume \"%s\" of %" PRIu64 " MiB on %s, with UUID %s", mkfs.name,
		   mkfs.label.blocks / MIB_BLOCKS, mkfs.path, mkfs.label.uuid);
	print_line("mount it on each node: mount -t etlmfs %s /mnt/%s", mkfs.path, mkfs.name);
	return EXIT_SUCCESS;
}
