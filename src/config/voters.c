// SPDX-License-Identifier: Apache-2.0
#include "config/voters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "config/endpoint.h"

/* The voters of another cluster, or of another etcd, must never be taken for ours. */
static const char *note_heading(struct arena *arena, const struct config *config)
{
	return arena_printf(arena, "%s %s\n", config->cluster, config->endpoints[0]);
}

int voters_note(const struct config *config, const char *voters)
{
	struct arena *arena = arena_new();
	const char *draft = config_runtime_path(arena, config, "voters.new");
	FILE *note = fopen(draft, "we");
	int status = -1;

	if (note) {
		fprintf(note, "%s%s\n", note_heading(arena, config), voters);
		if (fclose(note) == 0)
			status = rename(draft, config_runtime_path(arena, config, "voters"));
	}
	arena_free(arena);
	return status;
}

void voters_recall(struct config *config)
{
	const char *path = config_runtime_path(config->texts, config, "voters");
	FILE *note = config->access.discover ? fopen(path, "re") : NULL;
	struct endpoint endpoint;
	char text[512];

	if (!note)
		return;
	if (fgets(text, sizeof(text), note) &&
	    strcmp(text, note_heading(config->texts, config)) == 0) {
		while (fscanf(note, "%511s", text) == 1)
			if (!endpoint_parse(config->texts, text, &endpoint))
				config_add_endpoint(config, endpoint.address);
	}
	fclose(note);
}
