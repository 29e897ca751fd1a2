// SPDX-License-Identifier: Apache-2.0
/* fsck.etlmfs: its command line, whether it may go ahead, and its verdict. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/syntax.h"
#include "fs/tools/inspection.h"
#include "tool/print.h"

/* As fsck(8) has them. */
enum { FSCK_CLEAN = 0, FSCK_REPAIRED = 1, FSCK_DAMAGED = 4, FSCK_FAILED = 8, FSCK_USAGE = 16 };

static const char usage[] =
	"usage: fsck.etlmfs [--config FILE] [-n | -p | -y] [--data] DEVICE\n"
	"\n"
	"Checks an etlmfs volume. A crash never makes that necessary. It repairs only while no\n"
	"node has the volume mounted.\n"
	"\n"
	"Options:\n"
	"  -n, --no           change nothing; the default\n"
	"  -p, --preen        repair what loses nothing; skip a mounted volume\n"
	"  -a, --auto         the same\n"
	"  -y, --yes          repair all, even where a file loses a damaged part\n"
	"  -d, --data         also read all data, and name each file with a wrong checksum\n"
	"  -f, --force        ignored: it always checks in full\n"
	"  -c, --config FILE  default: " CONFIG_DEFAULT_PATH "\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"Examples:\n"
	"  fsck.etlmfs --data /dev/sdb  look for damage, even while it is mounted\n"
	"  fsck.etlmfs -y /dev/sdb      repair it\n"
	"\n"
	"Exit codes:\n"
	"  0   no damage\n"
	"  1   all damage has been repaired\n"
	"  4   damage is left\n"
	"  8   it could not check or repair\n"
	"  16  a mistake in the command line or the configuration\n";

static const struct option options[] = {
	{ "no", no_argument, NULL, 'n' },	    { "preen", no_argument, NULL, 'p' },
	{ "auto", no_argument, NULL, 'a' },	    { "yes", no_argument, NULL, 'y' },
	{ "data", no_argument, NULL, 'd' },	    { "force", no_argument, NULL, 'f' },
	{ "config", required_argument, NULL, 'c' }, { "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },	    { 0 },
};

struct fsck {
	const char *config_path, *path;
	struct device device;
	struct fs_label label;
	struct registry registry;
	struct inspection inspection;
	struct problem problem;
};

static void fsck_parse(struct fsck *fsck, int argc, char **argv)
{
	const struct syntax syntax = { "fsck.etlmfs", usage, options, FSCK_USAGE };
	int mode = 0;

	for (int option; (option = syntax_next(&syntax, argc, argv)) != -1;) {
		option = option == 'a' ? 'p' : option;
		if (option == 'c')
			fsck->config_path = optarg;
		else if (option == 'd')
			fsck->inspection.reads_data = true;
		else if (option != 'f' && mode && mode != option)
			syntax_refuse(&syntax, "give only one of -n, -p and -y");
		else if (option != 'f')
			mode = option;
	}
	if (optind != argc - 1)
		syntax_refuse(&syntax, "give one device");
	fsck->path = argv[optind];
	if (mode == 'p' || mode == 'y')
		fsck->inspection.licence = mode == 'p' ? LICENCE_UNMOUNTED : LICENCE_LOSSY;
}

static int fsck_give_verdict(const struct fsck *fsck)
{
	const struct inspection *inspection = &fsck->inspection;
	const char *volume = fsck->label.volume;

	print_line("%s: %" PRIu64 " inodes, %" PRIu64 " extents, %" PRIu64 " of %" PRIu64
		   " blocks used",
		   volume, inspection->totals.inodes, inspection->totals.extents,
		   inspection->totals.used_blocks, fsck->label.blocks - FS_LABEL_BLOCKS);
	if (!inspection->totals.names_counted)
		print_line("%s: the counts of links went unchecked; unmount it on all nodes to "
			   "check them",
			   volume);
	if (inspection->left + inspection->bad_extents) {
		print_line("%s: damaged; %s", volume,
			   inspection->left && inspection->licence < LICENCE_LOSSY
				   ? "unmount it on all nodes and run fsck.etlmfs -y"
				   : "restore or delete what is named above");
		return FSCK_DAMAGED;
	}
	print_line("%s: %s", volume, inspection->repaired ? "repaired" : "clean");
	return inspection->repaired ? FSCK_REPAIRED : FSCK_CLEAN;
}

static int fsck_check(struct fsck *fsck, struct client *client)
{
	struct inspection *inspection = &fsck->inspection;
	const struct census *census = &fsck->registry.census;
	const char *volume = fsck->label.volume;

	if (registry_read(&fsck->registry, client, volume, &fsck->problem) ||
	    registry_match(&fsck->registry, &fsck->label, &fsck->problem))
		return FSCK_FAILED;
	if (census->member_count && inspection->licence == LICENCE_LOSSY) {
		problem_set(&fsck->problem, EBUSY,
			    "node %s has \"%s\" mounted; unmount it on all nodes to repair it",
			    census->members->identity.node.text, volume);
		return FSCK_FAILED;
	}
	/* At boot this is the usual case, and the mount is to go ahead. */
	if (census->member_count && inspection->licence) {
		print_line("%s: not checked or repaired, since node %s has it mounted", volume,
			   census->members->identity.node.text);
		return FSCK_CLEAN;
	}
	inspection->registry = &fsck->registry;
	inspection->device = &fsck->device;
	return inspection_run(inspection, &fsck->problem) ? FSCK_FAILED : fsck_give_verdict(fsck);
}

static int fsck_run(struct fsck *fsck)
{
	struct config config;
	struct client client;
	int error, exit_code;

	if (device_read_label(&fsck->device, &fsck->label, &fsck->problem))
		return FSCK_FAILED;
	error = registry_connect(&client, &config, fsck->config_path, &fsck->problem);
	if (error)
		return error == -EINVAL ? FSCK_USAGE : FSCK_FAILED;
	exit_code = fsck_check(fsck, &client);
	registry_fini(&fsck->registry);
	client_fini(&client);
	config_fini(&config);
	return exit_code;
}

int main(int argc, char **argv)
{
	struct fsck fsck = { .config_path = CONFIG_DEFAULT_PATH };
	int exit_code = FSCK_FAILED;

	fsck_parse(&fsck, argc, argv);
	if (!device_open(&fsck.device, fsck.path, DEVICE_READ, &fsck.problem))
		exit_code = fsck_run(&fsck);
	device_close(&fsck.device);
	if (fsck.problem.error)
		fprintf(stderr, "error: %s\n", fsck.problem.text);
	return exit_code;
}
