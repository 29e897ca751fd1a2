// SPDX-License-Identifier: Apache-2.0
/*
 * A note named after a disk says that this boot has registered there. Only our own unregistering
 * removes it, so a note without a key means that we were fenced. Each volume's note of use holds
 * the key and the paths, since sysfs no longer tells them after the unmount.
 */
#include "fence/reservation.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "fence/disk_key.h"
#include "fence/disks.h"
#include "fence/files.h"
#include "fence/outcome.h"
#include "fence/preemptions.h"

#define THING_PREFIX "disk-"
#define THING(disk) PATH(THING_PREFIX "%s", (disk)->id)
#define REGISTERED_PATH(site, thing) PATH("%s/%s", (site)->notes, thing)
#define DRAIN_POLL_MS 10
#define USE_NOTE_BYTES (17 + MAX_PATHS * DEVICE_NAME_BYTES)

/* One job's dealings with one disk. A function that returns false has failed the job. */
struct visit {
	const struct site *site;
	const struct disk_io *io;
	struct fence_job *job;
	uint64_t key;
	const struct disk *disk;
	size_t first_path;	     /* moves past those that fail */
	const atomic_bool *given_up; /* only when cutting off */
	const char *path;	     /* the one that gave the report */
	struct disk_report report;
};

static struct visit visit_for(const struct site *site, struct fence_job *job)
{
	return (struct visit){ site, site->host->disk, job,
			       .key = disk_key_of(job->cluster_uuid, &site->self) };
}

static bool find_disks(struct visit *visit, struct disks *disks)
{
	int status = disks_find(visit->site, visit->job->volume, disks);

	return !status || job_fail(visit->job, -status, "cannot find the volume's disks: %s",
				   strerror(-status));
}

static size_t nth_path(const struct visit *visit, size_t n)
{
	return (visit->first_path + n) % visit->disk->path_count;
}

static int look_through(struct visit *visit, size_t path)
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

static bool look(struct visit *visit)
{
	int status = -ENODEV;

	for (size_t i = 0; i < visit->disk->path_count && status; i++) {
		status = look_through(visit, nth_path(visit, 0));
		if (status)
			visit->first_path++;
	}
	return check_look(visit, status);
}

static bool check_nothing_foreign(struct visit *visit)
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

static bool check_not_fenced(struct visit *visit)
{
	return disk_report_has(&visit->report, visit->key) ||
	       job_fail(visit->job, EKEYREVOKED, "this node was fenced off %s and must reboot",
			visit->path);
}

/* In this and the next, only the report counts: a command that fails may have taken effect. */
static bool ensure_reserved(struct visit *visit)
{
	if (visit->report.reservation == RESERVED_FOR_REGISTRANTS)
		return true;
	if (!check_nothing_foreign(visit))
		return false;
	for (size_t i = 0; i < visit->disk->path_count; i++) {
		if (!visit->io->reserve(visit->disk->paths[nth_path(visit, i)], visit->key))
			break;
	}
	return look(visit) &&
	       (visit->report.reservation == RESERVED_FOR_REGISTRANTS ||
		job_fail(visit->job, EIO, "%s refuses the reservation", visit->path));
}

static bool evict(struct visit *visit, uint64_t victim)
{
	struct preemption preemption = { .disk_id = visit->disk->id, .victim = victim };

	if (!disk_report_has(&visit->report, victim))
		return true;
	preemption_begin(&preemption);
	for (size_t i = 0; i < visit->disk->path_count; i++) {
		if (!visit->io->preempt(visit->disk->paths[nth_path(visit, i)], visit->key, victim))
			break;
	}
	preemption_end(&preemption);
	return look(visit) && check_not_fenced(visit) &&
	       (!disk_report_has(&visit->report, victim) ||
		job_fail(visit->job, EIO, "%s keeps key 0x%" PRIx64, visit->path, victim));
}

static bool evict_earlier_boots(struct visit *visit)
{
	const struct disk_report before = visit->report;

	for (size_t i = 0; i < before.key_count; i++) {
		uint64_t key = before.keys[i];

		if (key != visit->key && disk_keys_share_node(key, visit->key) &&
		    !evict(visit, key))
			return false;
	}
	return true;
}

static bool note(struct visit *visit, const char *path, const char *text)
{
	int status = site_note(visit->site, path, text);

	return !status || job_fail(visit->job, -status, "cannot write in %s: %s",
				   visit->site->notes, strerror(-status));
}

static bool note_use(struct visit *visit)
{
	char text[USE_NOTE_BYTES];
	int length = sprintf(text, "%" PRIx64, visit->key);

	for (size_t i = 0; i < visit->disk->path_count; i++)
		length += sprintf(text + length, " %s", visit->disk->paths[i]);
	return note(visit, USE_PATH(visit->site, THING(visit->disk), visit->job->volume), text);
}

static bool has_registered(struct visit *visit)
{
	return file_exists(REGISTERED_PATH(visit->site, THING(visit->disk)));
}

static bool note_registered(struct visit *visit)
{
	return note(visit, REGISTERED_PATH(visit->site, THING(visit->disk)), "");
}

/* Returns whether any path had the key. */
static bool unregister(struct visit *visit)
{
	bool removed = false;

	for (size_t i = 0; i < visit->disk->path_count; i++) {
		if (!look_through(visit, i) && disk_report_has(&visit->report, visit->key) &&
		    !visit->io->remove_key(visit->path, visit->key))
			removed = true;
	}
	return removed;
}

/* A write by a path without the key would fail, so it is all paths or none. */
static bool register_paths(struct visit *visit)
{
	for (size_t i = 0; i < visit->disk->path_count; i++) {
		int status = look_through(visit, i);

		status = status ? status : visit->io->add_key(visit->path, visit->key);
		if (status)
			return job_fail(visit->job, -status, "cannot register on %s: %s",
					visit->path, strerror(-status));
	}
	return true;
}

static bool enrol_disk(struct visit *visit)
{
	if (!has_registered(visit) && !(register_paths(visit) && note_registered(visit))) {
		unregister(visit);
		return false;
	}
	return note_use(visit) && look(visit) && check_not_fenced(visit) &&
	       ensure_reserved(visit) && evict_earlier_boots(visit);
}

/* Never registers: if the notes were lost, that would undo a fence. */
static bool resume_disk(struct visit *visit)
{
	if (has_registered(visit)) {
		/* A disk that is out of reach just now is no reason to disturb the mount. */
		if (!look(visit))
			job_clear(visit->job);
		else if (!check_not_fenced(visit))
			return false;
		return note_use(visit);
	}
	if (!look(visit))
		return false;
	if (!visit->report.key_count)
		return job_fail(visit->job, EOPNOTSUPP, "the volume was mounted without a key");
	return check_not_fenced(visit) && note_registered(visit) && note_use(visit);
}

/* Looks at every disk before any is touched, so that a refusal leaves nothing behind. */
static bool survey(struct visit *visit, const struct disks *disks)
{
	for (size_t i = 0; i < disks->count; i++) {
		visit->disk = &disks->each[i];
		if (look(visit)) {
			if (!check_nothing_foreign(visit) ||
			    (has_registered(visit) && !check_not_fenced(visit)))
				return false;
		} else if (visit->job->error != EOPNOTSUPP) {
			return false;
		}
	}
	return !visit->job->error;
}

static bool visit_each(struct visit *visit, const struct disks *disks,
		       bool (*step)(struct visit *visit))
{
	for (size_t i = 0; i < disks->count; i++) {
		visit->disk = &disks->each[i];
		if (!step(visit))
			return false;
	}
	return true;
}

void reservation_enrol(const struct site *site, struct fence_job *job)
{
	struct visit visit = visit_for(site, job);
	struct disks disks;

	if (find_disks(&visit, &disks) && (job->resumed || survey(&visit, &disks)) &&
	    visit_each(&visit, &disks, job->resumed ? resume_disk : enrol_disk))
		job->handle.key = visit.key;
}

/* The key may have gone by a preemption of an earlier try, or of another volume's job. */
static bool await_drained(struct visit *visit)
{
	while (preemption_is_outstanding(visit->disk->id, visit->job->handle.key)) {
		if (*visit->given_up)
			return job_fail(visit->job, ETIMEDOUT, "%s has not finished preempting",
					visit->path);
		uv_sleep(DRAIN_POLL_MS);
	}
	return true;
}

static bool cut_off_disk(struct visit *visit)
{
	return look(visit) && check_not_fenced(visit) && ensure_reserved(visit) &&
	       evict(visit, visit->job->handle.key) && ensure_reserved(visit) &&
	       await_drained(visit);
}

void reservation_cut_off(const struct site *site, struct fence_job *job, unsigned first_path,
			 const atomic_bool *given_up)
{
	struct visit visit = visit_for(site, job);
	struct disks disks;

	visit.first_path = first_path;
	visit.given_up = given_up;
	if (job->handle.key == visit.key || !disk_keys_share_cluster(job->handle.key, visit.key))
		job_fail(job, EINVAL, "key 0x%" PRIx64 " is not a peer's", job->handle.key);
	else if (find_disks(&visit, &disks) && visit_each(&visit, &disks, cut_off_disk))
		job->proof = PROOF_DISK;
}

static bool read_use(const char *path, uint64_t *key, struct disk *disk)
{
	char text[USE_NOTE_BYTES], *rest = text, *word;

	file_read(path, text, sizeof(text));
	*key = strtoull(strsep(&rest, " "), NULL, 16);
	while ((word = strsep(&rest, " ")) && disk->path_count < MAX_PATHS)
		snprintf(disk->paths[disk->path_count++], DEVICE_NAME_BYTES, "%s", word);
	return *key && disk->path_count;
}

/* The disk drops the reservation with its last key. Releasing it could race with a new node. */
static void leave_disk(struct visit *visit, const char *thing)
{
	if (unregister(visit))
		unlink(REGISTERED_PATH(visit->site, thing));
	if (look(visit) && disk_report_has(&visit->report, visit->key))
		job_fail(visit->job, EIO, "%s keeps this node's key on some path", visit->path);
}

static void retire_use(const struct site *site, struct fence_job *job, const char *use)
{
	struct disk disk = { 0 };
	struct visit visit = { site, site->host->disk, job, .disk = &disk };
	char *thing = PATH("%s", strrchr(use, '/') + 1);
	bool readable = read_use(use, &visit.key, &disk);

	*strchrnul(thing, '@') = '\0';
	unlink(use);
	if (readable && !job->keep_reservation && !site_uses(site, thing))
		leave_disk(&visit, thing);
}

void reservation_retire(const struct site *site, struct fence_job *job)
{
	glob_t uses = { 0 };

	glob(USE_PATH(site, THING_PREFIX "*", job->volume), 0, NULL, &uses);
	for (size_t i = 0; i < uses.gl_pathc; i++)
		retire_use(site, job, uses.gl_pathv[i]);
	globfree(&uses);
}
