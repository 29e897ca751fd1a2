// SPDX-License-Identifier: Apache-2.0
#include "cli/health/errand.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/must.h"

#define COMPLAINT_BYTES 65536

void errand_start(struct errand *errand, void (*run)(const void *arg), const void *arg)
{
	int ends[2];

	errand->reports = memfd_create("reports", MFD_CLOEXEC);
	errand->complaints = memfd_create("complaints", MFD_CLOEXEC);
	ASSERT(errand->reports >= 0 && errand->complaints >= 0 && pipe2(ends, O_CLOEXEC) == 0);
	fflush(stdout);
	errand->pid = fork();
	ASSERT(errand->pid >= 0);
	if (!errand->pid) {
		/* A stuck child must not keep open a pipe that our caller reads to its end. */
		dup2(errand->reports, STDOUT_FILENO);
		dup2(errand->complaints, STDERR_FILENO);
		close(ends[0]);
		run(arg);
		_exit(0);
	}
	errand->lifeline = ends[0];
	close(ends[1]);
}

void errand_report(json_t *report)
{
	ASSERT(json_dumpf(report, stdout, JSON_COMPACT) == 0 && fflush(stdout) == 0);
	json_decref(report);
}

bool errand_await(struct errand *errand, uint64_t deadline_ms)
{
	struct pollfd ended = { .fd = errand->lifeline };
	uint64_t now_ms = clock_now_ms();
	int status = 0;

	if (!errand->pid)
		return true;
	if (poll(&ended, 1, now_ms < deadline_ms ? (int)(deadline_ms - now_ms) : 0) <= 0)
		return false;
	waitpid(errand->pid, &status, 0);
	errand->pid = 0;
	if (status)
		sendfile(STDERR_FILENO, errand->complaints, &(off_t){ 0 }, COMPLAINT_BYTES);
	ASSERT(status == 0);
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
	close(errand->lifeline);
	close(errand->reports);
	close(errand->complaints);
	return reports;
}

json_t *errand_finish(struct errand *errand, uint64_t deadline_ms)
{
	if (!errand_await(errand, deadline_ms))
		kill(errand->pid, SIGKILL);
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
