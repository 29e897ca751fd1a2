// SPDX-License-Identifier: Apache-2.0
/* The scrubber: an audit of the mounted volume, with the repairs that are safe meanwhile. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/must.h"
#include "etcd/schema.h"
#include "fs/check/audit.h"
#include "fs/check/tour.h"
#include "fs/space/internal.h"

#define LOOK_MS (30 * 1000)
#define FIRST_PASS_MS (10 * 60 * 1000)
#define PASS_MS (24 * 60 * 60 * 1000)
/* A gentle pass rests this many times as long as it has worked, and a little more. */
#define REST_FACTOR 9
#define REST_MS 20
#define MAX_LOGGED 20

struct scrub {
	struct fs_audit_host host;
	struct space *space;
	struct change *change;
	struct space_scrub *outcome;
	bool gently, damage_left;
	uint64_t rested_ms;
};

static int scrub_rest(struct fs_audit_host *host)
{
	struct scrub *scrub = (struct scrub *)host;
	struct space *space = scrub->space;
	uint64_t ms = (space_now_ms(space) - scrub->rested_ms) * REST_FACTOR + REST_MS;
	int error = store_sleep(space->store, scrub->gently ? ms : 0);

	scrub->rested_ms = space_now_ms(space);
	return space->closed ? -EIO : error;
}

static void scrub_found(struct fs_audit_host *host, const struct finding *finding)
{
	struct scrub *scrub = (struct scrub *)host;
	struct space_scrub *outcome = scrub->outcome;

	scrub->damage_left |= !finding->is_leftover && !finding->repaired;
	outcome->repairs += finding->repaired;
	if (finding->is_leftover)
		log_line(LOG_DEBUG, "scrubbed inode=%" PRIu64 " what=\"%s\"", finding->inode,
			 finding->text);
	else if (outcome->damage++ < MAX_LOGGED)
		log_line(LOG_ERROR, "%s inode=%" PRIu64 " what=\"%s\"",
			 finding->repaired ? "damage repaired" : "damage found; run fsck.etlmfs",
			 finding->inode, finding->text);
}

static struct etcd_txn *scrub_begin(struct fs_audit_host *host)
{
	struct scrub *scrub = (struct scrub *)host;

	scrub->change = change_new();
	return scrub->change->txn;
}

/* Only a scan of the arena frees the blocks, so that no news of them can come twice. */
static int64_t scrub_commit(struct scrub *scrub, uint64_t inode, const struct fs_run *runs,
			    size_t run_count)
{
	struct space *space = scrub->space;
	struct change *change = scrub->change;
	int error;

	change_about(change, SUBJECT_NAMES(inode));
	change_about(change, SUBJECT_DATA(inode));
	if (run_count)
		change_about(change, SUBJECT_ARENA(runs->block / space->super.arena_blocks));
	error = store_commit(space->store, change);
	if (error || !change->succeeded)
		return error;
	for (size_t i = 0; i < run_count; i++)
		space_drain(space, runs[i], change->revision);
	return change->revision;
}

/* It reads first, so that what only seemed wrong costs no commit. */
static int64_t scrub_finish(struct fs_audit_host *host, struct etcd_txn *txn, bool write,
			    uint64_t inode, const struct fs_run *runs, size_t run_count)
{
	struct scrub *scrub = (struct scrub *)host;
	struct etcd_txn *probe = etcd_txn_new(txn->arena);
	struct etcd_reply reply;
	int64_t outcome;

	probe->compares = txn->compares;
	probe->compare_count = txn->compare_count;
	outcome = store_read(scrub->space->store, probe, &reply);
	if (!outcome && reply.result.succeeded)
		outcome = write ? scrub_commit(scrub, inode, runs, run_count) : reply.revision;
	change_free(scrub->change);
	if (outcome >= 0 && scrub_rest(host))
		return -EIO;
	return outcome;
}

static int scrub_get(struct fs_audit_host *host, struct arena *arena, const char *key,
		     struct etcd_result *result)
{
	return store_get(((struct scrub *)host)->space->store, arena, etcd_key(key), 0, result);
}

static int scrub_read_page(struct scrub *scrub, struct tour *tour, struct fs_audit *audit)
{
	struct store *store = scrub->space->store;
	struct arena *arena = arena_new();
	struct etcd_result page;
	int error = store_get(store, arena, tour->span, TOUR_PAGE_KEYS, &page);

	for (size_t i = 0; i < page.count; i++)
		fs_audit_take(audit, &page.kvs[i]);
	tour_move_on(tour, &page);
	arena_free(arena);
	return error ? error : scrub_rest(&scrub->host);
}

static int scrub_audit(struct scrub *scrub)
{
	struct store *store = scrub->space->store;
	const char *volume = store->session->options->cluster;
	struct arena *arena = arena_new();
	struct fs_audit *audit;
	struct etcd_result next_inode;
	struct tour tour;
	/* It also brings the store's revision up to date. */
	int error = store_get(store, arena, etcd_key(fs_key(arena, store->prefix, FS_NEXT_INODE)),
			      0, &next_inode);

	audit = fs_audit_new(volume, &scrub->space->super, store->revision);
	tour_init(&tour, schema_cluster_prefix(arena, volume), store->prefix, &scrub->space->super,
		  &next_inode);
	while (tour.span.key && !error)
		error = scrub_read_page(scrub, &tour, audit);
	tour_fini(&tour);
	arena_free(arena);
	if (!error)
		error = fs_audit_judge(audit, &scrub->host);
	fs_audit_free(audit);
	return error;
}

static int scrub_recount(struct scrub *scrub)
{
	struct space *space = scrub->space;
	int error = 0;

	for (uint64_t i = 0; !error && i < space->row_count; i++) {
		if (i && !space->rows[i].revision)
			continue;
		turn_take(space, &space->pool);
		error = i ? 0 : pool_list(space, 0);
		if (!error && !space->closed && space->rows[i].revision)
			error = pool_recount(space, i);
		turn_end(&space->pool);
		if (!error)
			error = scrub_rest(&scrub->host);
	}
	return error;
}

static int scrub_pass(struct space *space, bool gently, struct space_scrub *outcome)
{
	struct scrub scrub = {
		.host = { .licence = LICENCE_MOUNTED,
			  .found = scrub_found,
			  .begin = scrub_begin,
			  .finish = scrub_finish,
			  .get = scrub_get,
			  .rest = scrub_rest },
		.space = space,
		.outcome = outcome,
		.gently = gently,
		.rested_ms = space_now_ms(space),
	};
	int error;

	*outcome = (struct space_scrub){ 0 };
	error = scrub_audit(&scrub);
	/* A scan would free the blocks of an extent that has lost its used/ record. */
	return error || scrub.damage_left ? error : scrub_recount(&scrub);
}

int space_scrub(struct space *space, struct space_scrub *outcome)
{
	return scrub_pass(space, false, outcome);
}

/* It falls to the oldest member. Should two overlap, they only do the work twice. */
static bool scrub_is_ours(const struct space *space)
{
	const struct session *session = space->store->session;
	const struct member *oldest = NULL;

	for (size_t i = 0; i < session->census.member_count; i++) {
		const struct member *member = &session->census.members[i];

		if (!oldest || member->revision < oldest->revision)
			oldest = member;
	}
	return oldest && identity_is(&oldest->identity, &session->options->self);
}

/* A death leaves references, half a truncation, and hints that are out of date. */
void scrub_run(void *arg)
{
	struct space *space = arg;
	uint64_t due_ms = 0;

	while (!store_sleep(space->store, LOOK_MS) && !space->closed) {
		const uint64_t now_ms = space_now_ms(space);
		struct space_scrub outcome;

		due_ms = due_ms ? due_ms : now_ms + FIRST_PASS_MS;
		if (space->saw_death)
			due_ms = MIN(due_ms, now_ms + LOOK_MS);
		space->saw_death = false;
		if (now_ms < due_ms)
			continue;
		if (scrub_is_ours(space) && !scrub_pass(space, true, &outcome))
			log_line(LOG_INFO,
				 "scrubbed the volume damage=%" PRIu64 " repairs=%" PRIu64,
				 outcome.damage, outcome.repairs);
		due_ms = space_now_ms(space) + PASS_MS;
	}
}
