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
	{ "create", workload_create },	 { "stat", workload_stat },
	{ "unlink", workload_unlink },	 { "fill", workload_fill },
	{ "churn", workload_churn },	 { "renames", workload_renames },
	{ "mmap", workload_mmap },	 { "direct", workload_direct },
	{ "orphans", workload_orphans }, { "dump", workload_dump },
	{ "flocks", workload_flocks },	 { "synced", workload_synced },
};

static unsigned number_parse(const char *text, unsigned least, unsigned most)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (end == text || *end != '\0' || number < least || number > most)
		errx(EXIT_FAILURE, "%s is not a number from %u to %u", text, least, most);
	return number;
}

int main(int argc, char **argv)
{
	struct run run = { 0 };

	if (argc != 7)
		errx(EXIT_FAILURE, "usage: lab-workload NAME FOLDER NODE NODES OPERATIONS SEED");
	run.nodes = number_parse(argv[4], 1, UCHAR_MAX);
	run.node = number_parse(argv[3], 1, run.nodes);
	run.wanted = number_parse(argv[5], 0, UINT_MAX);
	run.seed = number_parse(argv[6], 0, USHRT_MAX);
	must(chdir(argv[2]), "enter", argv[2]);

	for (size_t i = 0; i < sizeof(workloads) / sizeof(workloads[0]); i++) {
		if (strcmp(argv[1], workloads[i].name) == 0) {
			run_init(&run);
			workloads[i].perform(&run);
			run_report(&run);
			return EXIT_SUCCESS;
		}
	}
	errx(EXIT_FAILURE, "there is no workload %s", argv[1]);
}
