// SPDX-License-Identifier: Apache-2.0
#include "fence/site.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fence/files.h"

#define COMMANDS_PER_TRY 3

void site_init(struct site *site, const struct fence_host *host, const struct config *config,
	       const struct identity *self)
{
	struct arena *arena = arena_new();

	*site = (struct site){ .host = host, .self = *self, .drain_ms = config->fence.drain_ms };
	site->command_timeout_ms =
		howmany(config->fence.limits[FENCE_BY_RESERVATION].timeout_ms, COMMANDS_PER_TRY);
	memcpy(site->cluster, config->cluster, sizeof(site->cluster));
	snprintf(site->notes, sizeof(site->notes), "%s",
		 config_runtime_path(arena, config, "fence"));
	arena_free(arena);
}

int site_note(const struct site *site, const char *path, const char *text)
{
	const char *draft = PATH("%s/draft-%d", site->notes, gettid());
	int status;

	if (mkdir(site->notes, 0700) && errno != EEXIST)
		return -errno;
	status = file_write(draft, text);
	return !status && rename(draft, path) ? -errno : status;
}

bool site_has_mounted(const struct site *site, const char *volume)
{
	return site->host->own_device || file_exists(GFS2_PATH(site, volume, ""));
}

bool site_uses(const struct site *site, const char *thing)
{
	size_t prefix = strlen(USE_PATH(site, thing, ""));
	glob_t found = { 0 };
	bool used = false;

	glob(USE_PATH(site, thing, "*"), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && !used; i++)
		used = site_has_mounted(site, found.gl_pathv[i] + prefix);
	globfree(&found);
	return used;
}
