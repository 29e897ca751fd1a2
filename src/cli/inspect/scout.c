// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/scout.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/must.h"
#include "cli/fields.h"
#include "fence/files.h"
#include "fs/inspect/search.h"
#include "inspect/gather.h"
#include "inspect/mounts.h"
#include "inspect/procfs.h"
#include "tool/text.h"

struct file_search {
	const struct mounts *mounts;
	const struct use *use;
	char path[PATH_MAX];
};

static bool file_search_visit(void *arg, int fd)
{
	struct file_search *search = arg;
	const struct use *use = search->use;
	struct file_id found = { .inode = use->id.name.number };
	const char *volume = procfs_identify(use->task.thread, fd, &found)
				     ? mounts_volume_on(search->mounts, found.device)
				     : NULL;

	if (!volume || strcmp(volume, use->id.volume) != 0)
		return true;
	procfs_name_file(use->task.thread, fd, search->path);
	return false;
}

static void report_paths(const struct evidence *evidence, const struct mounts *mounts)
{
	struct file_search search = { .mounts = mounts };
	struct lock_id named = { 0 };

	for (size_t i = 0; i < evidence->count; i++) {
		const struct use *use = search.use = &evidence->uses[i];

		if (!use->task.state || !lock_is_of_file(use->id.name) ||
		    !lock_id_compare(&use->id, &named))
			continue;
		search.path[0] = '\0';
		procfs_each_number(PATH("/proc/%d/fdinfo", use->task.thread), file_search_visit,
				   &search);
		if (!search.path[0])
			continue;
		named = use->id;
		errand_report(json_pack("{sI so}", "use", (json_int_t)i, "path",
					text_to_json(search.path, strlen(search.path))));
	}
}

static void scout_run(const void *arg)
{
	const struct scout *scout = arg;
	const struct domain *domain = scout->domain;
	static struct evidence evidence;
	static struct question question;
	struct mounts mounts = { 0 };
	struct arena *arena;

	prctl(PR_SET_NAME, "etlm-search");
	close(scout->orders[1]);
	if (!fread(&question, sizeof(question), 1, fdopen(scout->orders[0], "r")))
		return;
	if (!domain->is_etlmfs)
		gather(&(struct scene){ .root = "", .cluster = domain->config.cluster }, &question,
		       &evidence);
	else if (domain->mounts)
		fs_search(domain->config.socket, &question, &evidence);
	arena = arena_new();
	errand_report(json_pack("{ss}", "evidence", evidence_encode(arena, &evidence)));
	arena_free(arena);
	domain_add_mounts(domain, &mounts);
	report_paths(&evidence, &mounts);
	mounts_fini(&mounts);
}

void scout_start(struct scout *scout, const struct domain *domain)
{
	scout->domain = domain;
	ASSERT(pipe2(scout->orders, O_CLOEXEC) == 0);
	errand_start(&scout->errand, scout_run, scout);
}

void scout_ask(const struct scout *scout, const struct question *question)
{
	ASSERT(write(scout->orders[1], question, sizeof(*question)) == sizeof(*question));
}

void scout_finish(struct scout *scout, uint64_t deadline_ms, const struct node_name *node,
		  struct arena *arena, struct dossier *dossier)
{
	struct evidence *evidence = must_calloc(1, sizeof(*evidence));
	const char *answer;
	json_t *reports;

	close(scout->orders[1]);
	close(scout->orders[0]);
	reports = errand_finish(&scout->errand, deadline_ms);
	answer = field_text(json_array_get(reports, 0), "evidence");
	if (*answer)
		evidence_decode(evidence, answer, strlen(answer));
	else
		evidence_complain(evidence, "its search has not ended; raise --patience");
	for (size_t i = 1; i < json_array_size(reports); i++) {
		const json_t *file = json_array_get(reports, i);

		*APPEND(dossier->files, dossier->file_count) =
			(struct known_file){ evidence->uses[field_number(file, "use")].id,
					     arena_printf(arena, "%s", field_text(file, "path")) };
	}
	*APPEND(dossier->testimonies, dossier->testimony_count) =
		(struct testimony){ *node, evidence };
	json_decref(reports);
}
