// SPDX-License-Identifier: Apache-2.0
#include "fence/disk_visit.h"

#include <errno.h>
#include <inttypes.h>

#include "fence/disk_key.h"
#include "fence/outcome.h"
#include "fence/preemptions.h"

struct visit visit_for(const struct site *site, struct fence_job *job)
{
	return (struct visit){ site, site->host->disk, job,
			       .key = disk_key_of(job->cluster_uuid, &site->self) };
}

bool visit_find_disks(struct visit *visit, struct disks *disks)
{
	int status = disks_find(visit->site, visit->job->volume, disks);

	return !status || job_fail(visit->job, -status, "cannot find the volume's disks: %s",
				   strerror(-status));
}

static size_t nth_path(const struct visit *visit, size_t n)
{
	return (visit->first_path + n) % visit->disk->path_count;
}

int visit_look_through(struct visit *visit, size_t path)
{
	visit->path = visit->disk->paths[path];
	return visit->io->report(visit->path, visit->site->command_timeout_ms, &visit->report);
}

static bool check_look(struct visit *visit, int status)
{
	if (status == -EOPNOTSUPP)
		return job_fail(visit->job, -status, "%s has no persistent reservations",
				visit->path);
	return !status || job_fail(visit->job, -status, "cannot read the keys on %s: %s",
				   visit->path, strerror(-status));
}

bool visit_look(struct visit *visit)
{
	int status = -ENODEV;

	for (size_t i = 0; i < visit->disk->path_count && status; i++) {
		status = visit_look_through(visit, nth_path(visit, 0));
		if (status)
			visit->first_path++;
	}
	return check_look(visit, status);
}

bool visit_check_nothing_foreign(struct visit *visit)
{
	for (size_t i = 0; i < visit->report.key_count; i++) {
		if (!disk_keys_share_cluster(visit->report.keys[i], visit->key))
			return job_fail(visit->job, EBUSY,
					"%s has key 0x%" PRIx64
					", which is not this cluster's; have its owner remove it",
					visit->path, visit->report.keys[i]);
	}
	return visit->report.reservation != RESERVED_OTHERWISE ||
	       job_fail(visit->job, EBUSY,
			"%s has somebody else's reservation; have its owner release it",
			visit->path);
}

bool visit_check_not_fenced(struct visit *visit)
{
	return disk_report_has(&visit->report, visit->key) ||
	       job_fail(visit->job, EKEYREVOKED, "this node was fenced off %s and must reboot",
			visit->path);
}

/* In this and the next, only the report counts: a command that fails may have taken effect. */
bool visit_ensure_reserved(struct visit *visit)
{
	if (visit->report.reservation == RESERVED_FOR_REGISTRANTS)
		return true;
	if (!visit_check_nothing_foreign(visit))
		return false;
	for (size_t i = 0; i < visit->disk->path_count; i++) {
		if (!visit->io->reserve(visit->disk->paths[nth_path(visit, i)], visit->key))
			break;
	}
	return visit_look(visit) &&
	       (visit->report.reservation == RESERVED_FOR_REGISTRANTS ||
		job_fail(visit->job, EIO, "%s refuses the reservation", visit->path));
}

bool visit_evict(struct visit *visit, uint64_t victim)
{
	struct preemption preemption = { .disk_id = visit->disk->id, .victim = victim };

	visit->drained = false;
	if (!disk_report_has(&visit->report, victim))
		return true;
	preemption_begin(&preemption);
	for (size_t i = 0; i < visit->disk->path_count && !preemption.succeeded; i++)
		preemption.succeeded = !visit->io->preempt(visit->disk->paths[nth_path(visit, i)],
							   visit->key, victim);
	preemption_end(visit->site, &preemption);
	visit->drained = preemption.succeeded;
	return visit_look(visit) && visit_check_not_fenced(visit) &&
	       (!disk_report_has(&visit->report, victim) ||
		job_fail(visit->job, EIO, "%s keeps key 0x%" PRIx64, visit->path, victim));
}

bool visit_check_noted(struct visit *visit, int status)
{
	return !status || job_fail(visit->job, -status, "cannot write in %s: %s",
				   visit->site->notes, strerror(-status));
}
