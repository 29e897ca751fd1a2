// SPDX-License-Identifier: Apache-2.0
/* One process of a storm: it shares a few files and names with all others. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "fs_sim/storm.h"
#include "sim/trace.h"

#define PAGE_CELLS (FS_BLOCK_BYTES / CELL_BYTES)
#define SCRATCH STORM_FILES
#define PATH_BYTES 32

static int worker_fd(const struct worker *worker, unsigned file)
{
	return (int)(worker->index * (STORM_FILES + 1) + file);
}

static bool worker_lives(const struct worker *worker)
{
	return node_is_mounted(worker->node) && worker->node->boots == worker->boot;
}

static bool is_among(int error, const int *list)
{
	while (*list && *list != -error)
		list++;
	return *list;
}

/* An error must have a cause. @also ends in 0. */
static int worker_call(struct worker *worker, struct call *call, const int *also)
{
	const struct storm *storm = worker->storm;
	const struct rig_node *node = worker->node;
	const bool stormy = storm->faults && !storm->healed;
	const bool may_lose =
		call->kind != SYS_READ && call->kind != SYS_STAT && call->kind != SYS_LIST;

	if (!worker_lives(worker))
		return call->error = -ENOTCONN;
	call->caller.pid = 1 + worker->index;
	if (!rig_call(worker->node, call) || (also && is_among(call->error, also)))
		return call->error;
	if (stormy && (!worker_lives(worker) || fs_has_failed(node->vfs.fs)))
		return call->error;
	REQUIRE((call->error == -EIO && stormy &&
		 (may_lose || storm->rig->disk_error_odds || storm->early_revocations)) ||
			(call->error == -ENOSPC && storm->fills_disk && !storm->healed && may_lose),
		"%s on %c gives %s; the last error logged: %s", call_names[call->kind], node->name,
		strerrorname_np(-call->error), storm->rig->last_error);
	return call->error;
}

#define WORK(worker, ...) worker_call(worker, &(struct call){ __VA_ARGS__ }, NULL)

void storm_judge(struct storm *storm, const struct rig_node *node, int fd, uint64_t started,
		 bool durable)
{
	for (struct storm_file *file = storm->files; file < storm->files + STORM_FILES; file++) {
		for (size_t i = 0; i < file->annals.count; i++) {
			struct annal *annal = &file->annals.list[i];

			if (annal->writer != node || (fd >= 0 && annal->fd != fd) ||
			    annal->confirmed != NOT_YET)
				continue;
			annal->doubtful |= !durable;
			if (!annal->doubtful && annal->ended < started)
				annal->confirmed = ++storm->clock;
		}
	}
}

static void worker_sync(struct worker *worker, unsigned file)
{
	const uint64_t started = ++worker->storm->clock;
	const int fd = worker_fd(worker, file), error = WORK(worker, SYS_FSYNC, .fd = fd);

	if (worker_lives(worker))
		storm_judge(worker->storm, worker->node, fd, started, !error);
}

static void worker_close(struct worker *worker, unsigned file)
{
	const struct annals *annals = &worker->storm->files[file].annals;
	const int fd = worker_fd(worker, file);

	if (WORK(worker, SYS_CLOSE, .fd = fd) && worker_lives(worker))
		storm_judge(worker->storm, worker->node, fd, 0, false);
	for (size_t i = 0; i < annals->count; i++)
		if (annals->list[i].writer == worker->node && annals->list[i].fd == fd)
			annals->list[i].fd = -1;
	worker->open[file] = false;
}

/* Makes a call that changes cells, and has the annals know. */
static void worker_change(struct worker *worker, unsigned file, struct call *call,
			  struct annal annal)
{
	struct storm *storm = worker->storm;
	struct annals *annals = &storm->files[file].annals;
	void *bytes = annal.kind == ANNAL_ZEROS ? NULL : must_calloc(annal.count, CELL_BYTES);
	size_t index;

	annal.writer = worker->node;
	annal.fd = call->fd = worker_fd(worker, file);
	annal.started = ++storm->clock;
	index = annals_add(annals, annal, bytes);
	TRACE("write %zu of %s", index, storm->files[file].path);
	call->bytes = bytes;
	call->offset = annal.first * CELL_BYTES;
	call->size = call->kind == SYS_SETATTR ? 0 : annal.count * CELL_BYTES;
	if (!worker_call(worker, call, NULL)) {
		annals->list[index].ended = ++storm->clock;
		if (!storm->faults)
			annals->list[index].confirmed = storm->clock;
	}
	free(bytes);
}

static void worker_read(struct worker *worker, unsigned index, uint64_t first, uint64_t count)
{
	struct storm *storm = worker->storm;
	const struct storm_file *file = &storm->files[index];
	const uint64_t started = storm->early_revocations && !storm->healed ? 0 : ++storm->clock;
	struct call call = { SYS_READ, .fd = worker_fd(worker, index), .offset = first * CELL_BYTES,
			     .size = count * CELL_BYTES };

	if (!worker_call(worker, &call, NULL) && index == STORM_LOG)
		annals_check_log(&file->annals, started, call.data, call.data_size);
	else if (!call.error)
		annals_check_read(&file->annals, started, first, count, call.data, call.data_size);
	call_fini(&call);
}

static void worker_read_all(struct worker *worker, unsigned index)
{
	worker_read(worker, index, worker->storm->files[index].first,
		    worker->storm->files[index].count);
}

static void worker_append(struct worker *worker)
{
	const struct storm_file *log = &worker->storm->files[STORM_LOG];
	const uint64_t count = 1 + sim_below(sim_one_in(8) ? 40 : 6);
	uint64_t cells = count;

	for (size_t i = 0; i < log->annals.count; i++)
		cells += log->annals.list[i].count;
	if (cells <= log->count)
		worker_change(worker, STORM_LOG, &(struct call){ .kind = SYS_WRITE },
			      (struct annal){ ANNAL_APPEND, .count = count });
}

static void worker_use_cells(struct worker *worker, unsigned index)
{
	const struct storm_file *file = &worker->storm->files[index];
	uint64_t first = file->first + sim_below(file->count);
	uint64_t count = 1 + sim_below(sim_one_in(4) ? file->count : 20);
	struct call call = { .kind = SYS_WRITE };
	struct annal annal = { .kind = ANNAL_WRITE };

	count = MIN(count, file->first + file->count - first);
	switch (sim_below(16)) {
	case 0:
		call = (struct call){ SYS_SETATTR, .flags = FS_SET_SIZE };
		first = sim_one_in(3) ? 0 : first;
		call.values.st_size = (off_t)(first * CELL_BYTES);
		count = UINT64_MAX;
		annal.kind = ANNAL_ZEROS;
		break;
	case 1:
		call = (struct call){ SYS_FALLOCATE,
				      .flags = FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE };
		annal.kind = ANNAL_ZEROS;
		break;
	case 2:
		WORK(worker, SYS_FALLOCATE, .fd = worker_fd(worker, index),
		     .flags = sim_one_in(2) * FALLOC_FL_KEEP_SIZE, .offset = first * CELL_BYTES,
		     .size = count * CELL_BYTES);
		return;
	case 3:
		call.kind = SYS_STORE;
		first -= first % PAGE_CELLS;
		count = PAGE_CELLS;
		break;
	case 4 ... 9:
		break;
	default:
		worker_read(worker, index, first, count);
		return;
	}
	annal.first = first;
	annal.count = count;
	worker_change(worker, index, &call, annal);
}

static bool worker_open(struct worker *worker, unsigned file)
{
	const int flags = file == STORM_LOG ? O_APPEND : sim_one_in(4) * O_DIRECT;

	if (!worker->open[file])
		worker->open[file] =
			!WORK(worker, SYS_OPEN, .path = worker->storm->files[file].path,
			      .fd = worker_fd(worker, file), .flags = O_RDWR | flags);
	return worker->open[file];
}

static void worker_use_file(struct worker *worker, unsigned file)
{
	if (!worker_open(worker, file))
		return;
	if (sim_one_in(5))
		worker_sync(worker, file);
	else if (sim_one_in(12))
		worker_close(worker, file);
	else if (file != STORM_LOG)
		worker_use_cells(worker, file);
	else if (sim_one_in(6))
		worker_read_all(worker, file);
	else
		worker_append(worker);
}

static const int name_errors[] = { ENOENT, EEXIST, ENOTDIR, EISDIR, ENOTEMPTY,
				   EINVAL, EPERM,  ESTALE,  0 };

static const char *any_path(char path[PATH_BYTES])
{
	char *end = stpcpy(path, "names");

	for (unsigned depth = sim_one_in(2) ? 1 : 2 + sim_one_in(4); depth--;)
		end += sprintf(end, "/%c", 'a' + sim_below(3));
	return path;
}

/* Whatever the others do to its name, a file that is open keeps what was written to it. */
static void worker_use_scratch(struct worker *worker)
{
	const int fd = worker_fd(worker, SCRATCH);
	const size_t size = 1 + sim_below(3 * FS_BLOCK_BYTES);
	char path[PATH_BYTES], bytes[3 * FS_BLOCK_BYTES];
	struct call call = { SYS_OPEN, .path = any_path(path), .fd = fd,
			     .flags = O_RDWR | O_CREAT | O_EXCL };

	if (worker_call(worker, &call, name_errors))
		return;
	memset(bytes, 1 + (int)sim_below(255), size);
	if (!WORK(worker, SYS_WRITE, .fd = fd, .bytes = bytes, .size = size) && !sim_one_in(3) &&
	    !WORK(worker, SYS_FSYNC, .fd = fd)) {
		rig_sleep(worker->storm->rig, sim_below(1 << sim_below(12)));
		if (worker_lives(worker))
			vfs_shrink(&worker->node->vfs, 1);
		call = (struct call){ SYS_READ, .fd = fd, .size = sizeof(bytes) };
		if (!worker_call(worker, &call, NULL))
			REQUIRE(call.data_size == size && !memcmp(call.data, bytes, size),
				"an open file has changed");
		call_fini(&call);
	}
	WORK(worker, SYS_CLOSE, .fd = fd);
}

/* The same for a file that another has made. */
static void worker_borrow_scratch(struct worker *worker)
{
	const int fd = worker_fd(worker, SCRATCH);
	char path[PATH_BYTES];
	struct call first = { SYS_READ, .fd = fd, .size = FS_WINDOW_BYTES }, second = first;

	if (worker_call(
		    worker,
		    &(struct call){ SYS_OPEN, .path = any_path(path), .fd = fd, .flags = O_DIRECT },
		    name_errors))
		return;
	worker_call(worker, &first, NULL);
	rig_sleep(worker->storm->rig, sim_below(1 << sim_below(12)));
	/* What its maker has not published yet can be lost in a fault. */
	if (!worker_call(worker, &second, NULL) && first.data_size && !worker->storm->faults)
		REQUIRE(second.data_size == first.data_size &&
				!memcmp(first.data, second.data, first.data_size),
			"an open file has changed");
	call_fini(&first);
	call_fini(&second);
	WORK(worker, SYS_CLOSE, .fd = fd);
}

/* Programs replace a file this way without fsync. */
static void worker_replace_edition(struct worker *worker)
{
	const int fd = worker_fd(worker, SCRATCH);
	char path[PATH_BYTES], bytes[EDITION_BYTES];
	int error;

	snprintf(path, sizeof(path), "draft%c%u", worker->node->name, worker->index);
	memset(bytes, 1 + (int)sim_below(255), sizeof(bytes));
	if (WORK(worker, SYS_OPEN, .path = path, .fd = fd, .flags = O_WRONLY | O_CREAT | O_TRUNC))
		return;
	error = WORK(worker, SYS_WRITE, .fd = fd, .bytes = bytes, .size = sizeof(bytes));
	if (!WORK(worker, SYS_CLOSE, .fd = fd) && !error)
		WORK(worker, SYS_RENAME, .path = path, .other = STORM_EDITION);
}

/* Only a node that is held up can find the file gone twice in a row. */
static void worker_read_edition(struct worker *worker)
{
	static const int gone[] = { ESTALE, 0 };
	const int fd = worker_fd(worker, SCRATCH);
	struct call call = { SYS_OPEN, .path = STORM_EDITION, .fd = fd };

	if (worker_call(worker, &call,
			worker->storm->faults || worker->storm->fills_disk ? gone : NULL))
		return;
	call = (struct call){ SYS_READ, .fd = fd, .size = 2 * EDITION_BYTES };
	if (!worker_call(worker, &call, NULL))
		REQUIRE(call.data_size == EDITION_BYTES &&
				!memcmp(call.data, call.data + 1, EDITION_BYTES - 1),
			"a file that was renamed into place has %zu bytes, or is torn",
			call.data_size);
	call_fini(&call);
	WORK(worker, SYS_CLOSE, .fd = fd);
}

static void worker_use_names(struct worker *worker)
{
	static const enum call_kind kinds[] = { SYS_MAKE,   SYS_MAKE,	 SYS_MAKE,   SYS_LINK,
						SYS_UNLINK, SYS_UNLINK,	 SYS_RMDIR,  SYS_RENAME,
						SYS_RENAME, SYS_RENAME,	 SYS_RENAME, SYS_LIST,
						SYS_STAT,   SYS_SETXATTR };
	char path[PATH_BYTES], other[PATH_BYTES];
	struct call call = { kinds[sim_below(ARRAY_SIZE(kinds))], .mode = S_IFDIR, .bytes = "" };

	call.path = any_path(path);
	call.other = any_path(other);
	call.flags = call.kind == SYS_RENAME ? (int)sim_below(3) : 0;
	worker_call(worker, &call, name_errors);
	call_fini(&call);
}

static void worker_vie_for_title(struct worker *worker)
{
	static const int taken[] = { EEXIST, 0 };
	struct storm *storm = worker->storm;
	const unsigned title = storm->next_title;
	char path[PATH_BYTES];
	int error;

	snprintf(path, sizeof(path), "title%u", title);
	error = worker_call(worker, &(struct call){ SYS_MAKE, .path = path, .mode = S_IFIFO },
			    taken);
	REQUIRE(error || !storm->titles_won[title], "%s is made twice", path);
	storm->titles_won[title] |= !error;
	if (!error || error == -EEXIST)
		storm->next_title = MAX(storm->next_title, MIN(title + 1, STORM_TITLES - 1));
}

/* Takes all the room that there is, for a while. */
static void worker_fill_disk(struct worker *worker)
{
	const int fd = worker_fd(worker, SCRATCH);
	uint64_t offset = 0;

	if (worker_call(worker,
			&(struct call){ SYS_OPEN, .path = "filler", .fd = fd,
					.flags = O_RDWR | O_CREAT },
			name_errors))
		return;
	for (size_t size = FS_SEGMENT_BYTES; size >= FS_BLOCK_BYTES;) {
		if (WORK(worker, SYS_FALLOCATE, .fd = fd, .offset = offset, .size = size))
			size /= 8;
		else
			offset += size;
	}
	rig_sleep(worker->storm->rig, sim_below(2000));
	if (sim_one_in(2))
		WORK(worker, SYS_SETATTR, .fd = fd, .flags = FS_SET_SIZE);
	worker_call(worker, &(struct call){ SYS_UNLINK, .path = "filler" }, name_errors);
	WORK(worker, SYS_CLOSE, .fd = fd);
}

static void worker_act(struct worker *worker)
{
	const struct storm *storm = worker->storm;

	if (storm->fills_disk && sim_one_in(60))
		worker_fill_disk(worker);
	else if (sim_one_in(40))
		WORK(worker, .kind = SYS_SCRUB);
	else if (sim_below(100) >= storm->names_percent)
		worker_use_file(worker, sim_below(STORM_FILES));
	else if (sim_one_in(storm->edition_odds))
		(sim_one_in(2) ? worker_replace_edition : worker_read_edition)(worker);
	else if (sim_one_in(5))
		worker_use_scratch(worker);
	else if (sim_one_in(8))
		worker_borrow_scratch(worker);
	else if (sim_one_in(8))
		worker_vie_for_title(worker);
	else
		worker_use_names(worker);
}

static void worker_close_all(struct worker *worker)
{
	for (unsigned file = 0; file < STORM_FILES; file++)
		if (worker->open[file])
			worker_close(worker, file);
}

void worker_run(void *arg)
{
	struct worker *worker = arg;
	struct rig *rig = worker->storm->rig;

	while (worker->actions--) {
		if (!worker_lives(worker)) {
			memset(worker->open, 0, sizeof(worker->open));
			rig_sleep(rig, sim_below(500));
			worker->boot = worker->node->boots;
			continue;
		}
		worker_act(worker);
		if (sim_one_in(3))
			rig_sleep(rig, sim_below(1 << sim_below(11)));
	}
	worker_close_all(worker);
	worker->storm->working--;
}

void worker_check_files(struct worker *worker)
{
	worker->boot = worker->node->boots;
	worker_read_edition(worker);
	for (unsigned file = 0; file < STORM_FILES; file++) {
		worker_open(worker, file);
		/* It reports a loss that no earlier descriptor has. */
		if (worker->storm->faults)
			SYS(worker->node, SYS_FSYNC, .fd = worker_fd(worker, file));
		worker_read_all(worker, file);
		if (file == STORM_LOG)
			worker_append(worker);
		else
			worker_change(worker, file, &(struct call){ .kind = SYS_WRITE },
				      (struct annal){ ANNAL_WRITE, worker->storm->files[file].first,
						      .count = 1 });
		worker_sync(worker, file);
	}
	worker_close_all(worker);
}
