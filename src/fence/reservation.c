// SPDX-License-Identifier: Apache-2.0
/*
 * A note named after a disk says that this boot has registered there. Only our own unregistering
 * removes it, so a note without a key means that we were fenced. Each volume's note of use holds
 * the key and what the paths lead to, since sysfs no longer tells that after the unmount. It then
 * becomes the disk's note of a leftover registration, until the key is seen to be gone.
 */
#include "fence/reservation.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fence/disk_key.h"
#include "fence/disk_visit.h"
#include "fence/files.h"
#include "fence/outcome.h"

#define THING_PREFIX "disk-"
#define THING(disk) PATH(THING_PREFIX "%s", (disk)->id)
#define REGISTERED_PATH(site, thing) PATH("%s/%s", (site)->notes, thing)
#define LEFTOVER_PATH(site, thing) PATH("%s/leftover-%s", (site)->notes, thing)
#define USE_NOTE_BYTES (17 + MAX_PATHS * DISK_ID_BYTES)

static bool evict_earlier_boots(struct visit *visit)
{
	const struct disk_report before = visit->report;

	for (size_t i = 0; i < before.key_count; i++) {
		uint64_t key = before.keys[i];

		if (key != visit->key && disk_keys_share_node(key, visit->key) &&
		    !visit_evict(visit, key))
			return false;
	}
	return true;
}

static bool note(struct visit *visit, const char *path, const char *text)
{
	return visit_check_noted(visit, site_note(visit->site, path, text));
}

static bool note_use(struct visit *visit)
{
	char text[USE_NOTE_BYTES];
	int length = sprintf(text, "%" PRIx64, visit->key);

	for (size_t i = 0; i < visit->disk->path_count; i++) {
		char id[DISK_ID_BYTES];

		disks_identify_path(visit->site, visit->disk->paths[i], id);
		if (i == 0 || strcmp(strrchr(text, ' ') + 1, id) != 0)
			length += sprintf(text + length, " %s", id);
	}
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

/* A write by a path without the key would fail, so it is all paths or none. */
static bool register_paths(struct visit *visit)
{
	for (size_t i = 0; i < visit->disk->path_count; i++) {
		int status = visit_look_through(visit, i);

		status = status ? status : visit->io->add_key(visit->path, visit->key);
		if (status)
			return job_fail(visit->job, -status, "cannot register on %s: %s",
					visit->path, strerror(-status));
	}
	return true;
}

/*
 * A leftover registration may lack paths that have been added since. One that is in use is left
 * alone: a peer may preempt it at any moment, and registering would undo that fence.
 *
 * What a failure leaves is for the retirement to undo. The new key may have replaced an earlier
 * boot's, and be all that shuts a fenced node out.
 */
static bool ensure_registered(struct visit *visit)
{
	if (!has_registered(visit))
		return note_use(visit) && register_paths(visit) && note_registered(visit);
	return (site_uses(visit->site, THING(visit->disk)) || register_paths(visit)) &&
	       note_use(visit);
}

static bool enrol_disk(struct visit *visit)
{
	return ensure_registered(visit) && visit_look(visit) && visit_check_not_fenced(visit) &&
	       visit_ensure_reserved(visit) && evict_earlier_boots(visit);
}

/* Never registers: if the notes were lost, that would undo a fence. */
static bool resume_disk(struct visit *visit)
{
	if (has_registered(visit)) {
		/* A disk that is out of reach just now is no reason to disturb the mount. */
		if (!visit_look(visit))
			job_clear(visit->job);
		else if (!visit_check_not_fenced(visit))
			return false;
		return note_use(visit);
	}
	if (!visit_look(visit))
		return false;
	if (!visit->report.key_count)
		return job_fail(visit->job, EOPNOTSUPP, "the volume was mounted without a key");
	return visit_check_not_fenced(visit) && note_registered(visit) && note_use(visit);
}

/* Looks at every disk before any is touched, so that a refusal leaves nothing behind. */
static bool survey(struct visit *visit, const struct disks *disks)
{
	for (size_t i = 0; i < disks->count; i++) {
		visit->disk = &disks->each[i];
		if (visit_look(visit)) {
			if (!visit_check_nothing_foreign(visit) ||
			    (has_registered(visit) && !visit_check_not_fenced(visit)))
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

	if (visit_find_disks(&visit, &disks) && (job->resumed || survey(&visit, &disks)) &&
	    visit_each(&visit, &disks, job->resumed ? resume_disk : enrol_disk))
		job->handle.key = visit.key;
}

/* Returns whether any path had the key. */
static bool unregister(struct visit *visit)
{
	bool removed = false;

	for (size_t i = 0; i < visit->disk->path_count; i++) {
		if (!visit_look_through(visit, i) && disk_report_has(&visit->report, visit->key) &&
		    !visit->io->remove_key(visit->path, visit->key))
			removed = true;
	}
	return removed;
}

/* The disk drops the reservation with its last key. Releasing it could race with a new node. */
static bool leave_disk(struct visit *visit, const char *thing)
{
	if (!visit->disk->path_count)
		return job_fail(visit->job, ENODEV, "no path leads to %s", thing);
	if (unregister(visit))
		unlink(REGISTERED_PATH(visit->site, thing));
	return visit_look(visit) &&
	       (!disk_report_has(&visit->report, visit->key) ||
		job_fail(visit->job, EIO, "%s keeps this node's key on some path", visit->path));
}

/* By now a path's old name may be that of another disk, on which the same key is in use. */
static void release_leftover(const struct site *site, struct fence_job *job, const char *thing)
{
	struct disk disk = { 0 };
	struct visit visit = { site, site->host->disk, job, .disk = &disk };
	char text[USE_NOTE_BYTES], *ids;

	if (site_uses(site, thing) || !file_read(LEFTOVER_PATH(site, thing), text, sizeof(text)))
		return;
	visit.key = strtoull(text, &ids, 16);
	disks_find_paths(site, ids, &disk);
	if (leave_disk(&visit, thing))
		unlink(LEFTOVER_PATH(site, thing));
}

/* Turns a note of use into one of a leftover. Returns the disk's name in @thing. */
static bool end_use(const struct site *site, struct fence_job *job, const char *use,
		    char thing[PATH_MAX])
{
	*strchrnul(path_format(thing, "%s", strrchr(use, '/') + 1), '@') = '\0';
	return !rename(use, LEFTOVER_PATH(site, thing)) ||
	       job_fail(job, errno, "cannot write in %s: %m", site->notes);
}

void reservation_retire(const struct site *site, struct fence_job *job)
{
	char thing[PATH_MAX];
	glob_t uses = { 0 };

	glob(USE_PATH(site, THING_PREFIX "*", job->volume), 0, NULL, &uses);
	for (size_t i = 0; i < uses.gl_pathc; i++) {
		if (end_use(site, job, uses.gl_pathv[i], thing) && !job->keep_reservation)
			release_leftover(site, job, thing);
	}
	globfree(&uses);
}

/* A retirement that had to wait for a hung call has not run at all. */
static void end_uses_by_unmounted(const struct site *site, struct fence_job *job)
{
	char thing[PATH_MAX];
	glob_t uses = { 0 };

	glob(USE_PATH(site, THING_PREFIX "*", "*"), 0, NULL, &uses);
	for (size_t i = 0; i < uses.gl_pathc; i++) {
		if (!site_has_mounted(site, strrchr(uses.gl_pathv[i], '@') + 1))
			end_use(site, job, uses.gl_pathv[i], thing);
	}
	globfree(&uses);
}

void reservation_release(const struct site *site, struct fence_job *job)
{
	size_t prefix = strlen(LEFTOVER_PATH(site, ""));
	glob_t leftovers = { 0 };

	end_uses_by_unmounted(site, job);
	glob(LEFTOVER_PATH(site, "*"), 0, NULL, &leftovers);
	for (size_t i = 0; i < leftovers.gl_pathc; i++)
		release_leftover(site, job, leftovers.gl_pathv[i] + prefix);
	globfree(&leftovers);
}
