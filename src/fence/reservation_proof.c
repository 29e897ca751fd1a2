// SPDX-License-Identifier: Apache-2.0
/* Shuts a victim out of a volume's disks, and decides when that is proof. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <uv.h>

#include "fence/disk_key.h"
#include "fence/disk_visit.h"
#include "fence/outcome.h"
#include "fence/preemptions.h"
#include "fence/reservation.h"

#define DRAIN_POLL_MS 10

static bool shut_out(struct visit *visit)
{
	return visit_look(visit) && visit_check_not_fenced(visit) && visit_ensure_reserved(visit) &&
	       visit_evict(visit, visit->job->handle.key) && visit_ensure_reserved(visit);
}

/*
 * The key may have gone by a preemption of an earlier try, another job or another node. Raises
 * @wait_ms to the time for which the victim's writes may still be under way.
 */
static bool judge_drain(struct visit *visit, const atomic_bool *given_up, int *wait_ms)
{
	uint64_t victim = visit->job->handle.key;
	int result;

	while (preemption_is_outstanding(visit->disk->id, victim)) {
		if (*given_up)
			return job_fail(visit->job, ETIMEDOUT, "%s has not finished preempting",
					visit->path);
		uv_sleep(DRAIN_POLL_MS);
	}
	result = visit->drained ? 0 : preemption_wait_ms(visit->site, visit->disk->id, victim);
	*wait_ms = MAX(*wait_ms, result);
	return visit_check_noted(visit, MIN(result, 0));
}

static bool check_is_peer(const struct visit *visit)
{
	uint64_t victim = visit->job->handle.key;

	return (victim != visit->key && disk_keys_share_cluster(victim, visit->key)) ||
	       job_fail(visit->job, EINVAL, "key 0x%" PRIx64 " is not a peer's", victim);
}

void reservation_cut_off(const struct site *site, struct fence_job *job, unsigned first_path,
			 const atomic_bool *given_up)
{
	struct visit visit = visit_for(site, job);
	bool only_clears_key = job->proof;
	struct disks disks;
	int wait_ms = 0;

	if (!check_is_peer(&visit) || !visit_find_disks(&visit, &disks))
		return;
	visit.first_path = first_path;
	for (size_t i = 0; i < disks.count; i++) {
		visit.disk = &disks.each[i];
		if (!shut_out(&visit) ||
		    !(only_clears_key || judge_drain(&visit, given_up, &wait_ms)))
			return;
	}
	if (wait_ms)
		job_fail(job, EINPROGRESS,
			 "the key is gone, but writes may be under way for %d ms more", wait_ms);
	else
		job->proof = PROOF_DISK;
}

static bool could_shut_out(struct visit *visit)
{
	uint64_t victim = visit->job->handle.key;

	if (!visit_look(visit) || !visit_check_not_fenced(visit))
		return false;
	if (!disk_report_has(&visit->report, victim))
		return job_fail(visit->job, ENOKEY,
				"%s lacks the node's key 0x%" PRIx64
				"; unless it has been fenced, it is using another disk",
				visit->path, victim);
	return visit->report.reservation == RESERVED_FOR_REGISTRANTS ||
	       job_fail(visit->job, EIO, "%s does not have etlm's reservation", visit->path);
}

void reservation_drill(const struct site *site, struct fence_job *job)
{
	struct visit visit = visit_for(site, job);
	struct disks disks;

	if (!check_is_peer(&visit) || !visit_find_disks(&visit, &disks))
		return;
	for (size_t i = 0; i < disks.count; i++) {
		visit.disk = &disks.each[i];
		if (!could_shut_out(&visit))
			return;
	}
	job_pass(job, "each disk is reserved, and has this node's key and the victim's, 0x%" PRIx64,
		 job->handle.key);
}
