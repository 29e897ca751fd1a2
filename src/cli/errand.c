// SPDX-License-Identifier: Apache-2.0
#include "cli/errand.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/must.h"

#define COMPLAINT_BYTES 65536

struct brief {
	const struct errand *errand;
	void (*run)(const void *arg);
	const void *arg;
};

static void errand_run(const void *arg)
{
	const struct brief *brief = arg;

	/* A stuck child must not keep open a pipe that our caller reads to its end. */
	dup2(brief->errand->reports, STDOUT_FILENO);
	dup2(brief->errand->complaints, STDERR_FILENO);
	brief->run(brief->arg);
}

void errand_start(struct errand *errand, void (*run)(const void *arg), const void *arg)
{
	errand->reports = memfd_create("reports", MFD_CLOEXEC);
	errand->complaints = memfd_create("complaints", MFD_CLOEXEC);
	ASSERT(errand->reports >= 0 && errand->complaints >= 0);
	fflush(stdout);
	ASSERT(child_start(&errand->child, errand_run, &(struct brief){ errand, run, arg }) == 0);
}

void errand_report(json_t *report)
{
	ASSERT(json_dumpf(report, stdout, JSON_COMPACT) == 0 && fflush(stdout) == 0);
	json_decref(report);
}

bool errand_await(struct errand *errand, uint64_t deadline_ms)
{
	if (!child_await(&errand->child, deadline_ms))
		return false;
	if (errand->child.status)
		sendfile(STDERR_FILENO, errand->complaints, &(off_t){ 0 }, COMPLAINT_BYTES);
	ASSERT(errand->child.status == 0);
	return true;
}

json_t *errand_abandon(struct errand *errand)
{
	char path[32];
	json_t *reports = json_array(), *report;
	FILE *file;

	/* Anew, since the child may still be writing at the offset that the descriptors share. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", errand->reports);
	file = fopen(path, "re");
	ASSERT(file);
	while ((report = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)))
		json_array_append_new(reports, report);
	fclose(file);
	close(errand->reports);
	close(errand->complaints);
	return reports;
}

json_t *errand_finish(struct errand *errand, uint64_t deadline_ms)
{
	if (!errand_await(errand, deadline_ms))
		child_kill(&errand->child);
	return errand_abandon(errand);
}

json_t *errand_finish_over(struct errand *errand, uint64_t deadline_ms, json_t *base)
{
	json_t *reports = errand_finish(errand, deadline_ms), *report;
	size_t i;

	json_array_foreach(reports, i, report)
		json_object_update(base, report);
	json_decref(reports);
	return base;
}
