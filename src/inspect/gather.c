// SPDX-License-Identifier: Apache-2.0
/*
 * GFS2 names no process for a flock, and the VFS none that waits for a peer's bytes. GFS2's
 * "glockfd" would help, but it takes each open inode's i_rwsem and so hangs behind a hung write.
 * Waiters are therefore found by their system calls, and holders by their open files.
 */
#include "inspect/gather.h"

#include <errno.h>
#include <uv.h>

#include "fence/files.h"
#include "inspect/glocks.h"
#include "inspect/mounts.h"
#include "inspect/procfs.h"
#include "inspect/vfs_locks.h"

/* A stage must end by this share of the budget, so that a long one leaves time for the rest. */
enum { GLOCKS_PERCENT = 60, LOCKS_PERCENT = 70, CALLS_PERCENT = 80, FILES_PERCENT = 90 };

struct search {
	const struct scene *scene;
	struct evidence *evidence;
	struct mounts mounts;
	struct pile pile;
	uint64_t began_ns, deadline_ns;

	struct glocks glocks;
	struct use blocker;    /* the latest hold in /proc/locks, unless that is in the pile */
	bool wants_open_files; /* the pile has a hold that belongs to one */
	int pid;	       /* whose threads or files are being visited */
};

static void search_allow(struct search *search, size_t percent)
{
	search->deadline_ns =
		search->began_ns + (uint64_t)search->pile.question->budget_ms * 10000 * percent;
}

static bool search_goes_on(const struct search *search)
{
	return uv_hrtime() < search->deadline_ns;
}

static void search_note(struct search *search, int error, const char *what)
{
	if (error == -ECANCELED)
		evidence_complain(search->evidence,
				  "it had no time to read all of %s; raise --patience", what);
	else if (error)
		evidence_complain(search->evidence, "it cannot read %s: %s", what,
				  strerror(-error));
}

static bool take_glock_line(void *arg, const char *line)
{
	struct search *search = arg;

	glocks_take_line(&search->glocks, line);
	return search_goes_on(search);
}

static void search_glocks(struct search *search)
{
	const struct scene *scene = search->scene;

	for (size_t i = 0; i < search->mounts.count; i++) {
		const char *volume = search->mounts.items[i].volume;
		const char *path = PATH("%s/sys/kernel/debug/gfs2/%s:%s/glocks", scene->root,
					scene->cluster, volume);

		search->glocks = (struct glocks){ .pile = &search->pile, .volume = volume };
		search_allow(search, GLOCKS_PERCENT * (i + 1) / search->mounts.count);
		search_note(search, procfs_each_line(path, take_glock_line, search), path);
		glocks_finish(&search->glocks);
	}
}

/* False unless the line is about a lock on one of the volumes. */
static bool search_parse_lock(const struct search *search, const char *line, struct use *use,
			      bool *of_file)
{
	struct vfs_lock lock;
	const char *volume =
		vfs_lock_parse(line, &lock) ? mounts_volume_on(&search->mounts, lock.device) : NULL;

	if (!volume)
		return false;
	*use = (struct use){ .id = lock_id_make(volume, lock.name),
			     .role = lock.waits ? ROLE_WAITS : ROLE_HOLDS,
			     .bytes = lock.bytes,
			     .task = { .pid = lock.pid, .thread = lock.pid },
			     .asked_ms = UNKNOWN_MS };
	*of_file = lock.of_file;
	return true;
}

/* GFS2 shows the holders and waiters of a flock without their pids. */
static struct use *search_find_nameless(const struct search *search, const struct use *use)
{
	struct use like = *use;

	like.task.pid = 0;
	return pile_find(&search->pile, &like);
}

static bool take_lock_line(void *arg, const char *line)
{
	struct search *search = arg;
	struct use use, *nameless;
	bool of_file;

	if (!search_parse_lock(search, line, &use, &of_file))
		return search_goes_on(search);
	if (use.role == ROLE_WAITS && search->blocker.id.name.type)
		pile_add(&search->pile, &search->blocker);
	search->blocker.id.name.type = 0;

	nameless = use.id.name.type == ETLM_FLOCK ? search_find_nameless(search, &use) : NULL;
	if (nameless) {
		*nameless = use;
	} else if (use.role == ROLE_WAITS || pile_is_asked(&search->pile, &use)) {
		pile_add(&search->pile, &use);
	} else {
		search->blocker = use;
		return search_goes_on(search);
	}
	search->wants_open_files |= of_file || use.role == ROLE_WAITS;
	return search_goes_on(search);
}

static bool visit_thread(void *arg, int thread)
{
	struct search *search = arg;
	struct use use = { .role = ROLE_WAITS, .asked_ms = UNKNOWN_MS }, *known;
	struct lock_call call;
	const char *volume = procfs_find_lock_call(thread, &call)
				     ? mounts_volume_on(&search->mounts, call.file.device)
				     : NULL;

	if (!volume)
		return search_goes_on(search);
	use.id = lock_id_make(volume, (struct etlm_name){ call.type, call.file.inode });
	use.bytes = etlm_whole_file(call.mode);
	use.task = (struct task){ .pid = search->pid, .thread = thread };
	known = call.of_file ? search_find_nameless(search, &use) : NULL;
	if (!known)
		known = pile_find(&search->pile, &use);
	/* One that names another thread has been matched already. */
	if (!known || known->task.thread != known->task.pid)
		pile_add(&search->pile, &use);
	else if (call.mode == ETLM_NL)
		known->task = use.task;
	else
		*known = use;
	return search_goes_on(search);
}

static bool visit_threads_of(void *arg, int pid)
{
	struct search *search = arg;

	search->pid = pid;
	return procfs_each_number(PATH("/proc/%d/task", pid), visit_thread, search) != -ECANCELED;
}

static bool search_has_hold(const struct search *search, const struct use *like)
{
	for (size_t i = 0; i < search->pile.count; i++)
		if (use_holds_alike(&search->pile.uses[i], like))
			return true;
	return false;
}

static bool take_file_line(void *arg, const char *line)
{
	struct search *search = arg;
	struct use use, *known;
	bool of_file;

	if (search_parse_lock(search, line, &use, &of_file) && of_file) {
		use.task.pid = use.task.thread = search->pid;
		known = pile_find(&search->pile, &use);
		if (known)
			known->disowned = false;
		else if (search_has_hold(search, &use))
			pile_add(&search->pile, &use);
	}
	return search_goes_on(search);
}

static bool visit_file(void *arg, int fd)
{
	const struct search *search = arg;

	return procfs_each_line(PATH("/proc/%d/fdinfo/%d", search->pid, fd), take_file_line, arg) !=
	       -ECANCELED;
}

/*
 * /proc/locks names whoever took a flock, even once that process has closed the file or its pid has
 * gone to another. So its flocks count as disowned until they turn up among its open files.
 */
static void search_disown_flocks(struct search *search, bool disowned)
{
	for (size_t i = 0; i < search->pile.count; i++) {
		struct use *use = &search->pile.uses[i];

		if (use->task.pid == search->pid && use->role == ROLE_HOLDS &&
		    use->id.name.type == ETLM_FLOCK)
			use->disowned = disowned;
	}
}

static bool visit_files_of(void *arg, int pid)
{
	struct search *search = arg;
	int error;

	search->pid = pid;
	search_disown_flocks(search, true);
	error = procfs_each_number(PATH("/proc/%d/fdinfo", pid), visit_file, search);
	if (error)
		search_disown_flocks(search, false);
	return error != -ECANCELED;
}

/* Whoever took a flock may have left the open file to another process. */
static bool has_living_heir(const struct evidence *evidence, const struct use *use)
{
	for (size_t i = 0; i < evidence->count; i++)
		if (evidence->uses[i].task.state && use_holds_alike(&evidence->uses[i], use))
			return true;
	return false;
}

static void describe_tasks(struct evidence *evidence)
{
	for (size_t i = 0; i < evidence->count; i++)
		if (evidence->uses[i].task.thread && !evidence->uses[i].disowned)
			procfs_describe(&evidence->uses[i].task);
	for (size_t i = evidence->count; i--;) {
		struct use *use = &evidence->uses[i];

		if (!use->task.state && !use->more && has_living_heir(evidence, use))
			memmove(use, use + 1, (--evidence->count - i) * sizeof(*use));
	}
}

static void search_volumes(struct search *search)
{
	search_glocks(search);
	search_allow(search, LOCKS_PERCENT);
	search_note(search, procfs_each_line("/proc/locks", take_lock_line, search), "/proc/locks");
	search_allow(search, CALLS_PERCENT);
	search_note(search, procfs_each_number("/proc", visit_threads_of, search), "its threads");
	search_allow(search, FILES_PERCENT);
	if (search->wants_open_files)
		search_note(search, procfs_each_number("/proc", visit_files_of, search),
			    "its open files");
}

void gather(const struct scene *scene, const struct question *question, struct evidence *evidence)
{
	struct search search = { .scene = scene,
				 .evidence = evidence,
				 .pile.question = question,
				 .began_ns = uv_hrtime() };

	evidence->count = 0;
	evidence->problem[0] = '\0';
	search.mounts = mounts_read(scene->root, scene->cluster);
	if (search.mounts.count)
		search_volumes(&search);
	pile_select(&search.pile, evidence);
	describe_tasks(evidence);
	pile_fini(&search.pile);
	mounts_fini(&search.mounts);
}
