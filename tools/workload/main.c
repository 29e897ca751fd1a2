// SPDX-License-Identifier: Apache-2.0
/* lab-workload: file system work that is timed and checked inside a guest. */
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "workloads.h"

static const struct {
	const char *name;
	void (*perform)(struct run *run);
} workloads[] = {
	{ "create", workload_create },
	{ "stat", workload_stat },
	{ "read", workload_read },
	{ "unlink", workload_unlink },
	{ "crowd", workload_crowd },
	{ "fill", workload_fill },
	{ "churn", workload_churn },
	{ "renames", workload_renames },
	{ "mmap", workload_mmap },
	{ "direct", workload_direct },
	{ "orphans", workload_orphans },
	{ "dump", workload_dump },
	{ "flocks", workload_flocks },
	{ "synced", workload_synced },
	{ "fcntl", workload_fcntl },
	{ "fcntl-ring", workload_fcntl_ring },
	{ "flock-ring", workload_flock_ring },
	{ "turns", workload_turns },
	{ "spool", workload_spool },
	{ "age", workload_age },
};

static unsigned number_parse(const char *text, unsigned least, unsigned most)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (end == text || *end != '\0' || number < least || number > most)
		errx(EXIT_FAILURE, "%s is not a number from %u to %u", text, least, most);
	return number;
}

static void usage(void)
{
	errx(EXIT_FAILURE, "usage: lab-workload [-t MILLISECONDS] [-b FILE_BYTES] "
			   "NAME FOLDER NODE NODES OPERATIONS SEED");
}

static void options_parse(struct run *run, int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "t:b:")) != -1) {
		if (option == 't')
			run->limit_ns = number_parse(optarg, 0, UINT_MAX) * UINT64_C(1000000);
		else if (option == 'b')
			run->file_bytes = number_parse(optarg, 0, UINT_MAX);
		else
			usage();
	}
}

int main(int argc, char **argv)
{
	struct run run = { .file_bytes = 1024 };
	char **words;

	options_parse(&run, argc, argv);
	if (argc - optind != 6)
		usage();
	words = argv + optind;
	run.nodes = number_parse(words[3], 1, UCHAR_MAX);
	run.node = number_parse(words[2], 1, run.nodes);
	run.wanted = number_parse(words[4], 0, UINT_MAX);
	run.seed = number_parse(words[5], 0, USHRT_MAX);
	must(chdir(words[1]), "enter", words[1]);

	for (size_t i = 0; i < sizeof(workloads) / sizeof(workloads[0]); i++) {
		if (strcmp(words[0], workloads[i].name) == 0) {
			run_init(&run);
			workloads[i].perform(&run);
			run_report(&run);
			return EXIT_SUCCESS;
		}
	}
	errx(EXIT_FAILURE, "there is no workload %s", words[0]);
}
