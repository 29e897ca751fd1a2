// SPDX-License-Identifier: Apache-2.0
#include "config/instance.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "aws/metadata.h"
#include "config/boot.h"
#include "config/values.h"

#define ID_BYTES sizeof(((struct fence_handle *)NULL)->instance)

static const char *note_path(const struct config *config)
{
	return config_runtime_path(config->texts, config, "instance");
}

static bool take_id(struct config *config, const char *text)
{
	char id[ID_BYTES];

	if (!value_read_name(text, "-", id, sizeof(id)) || strncmp(id, "i-", 2) != 0 || !id[2])
		return false;
	config->fence.ec2.instance = arena_copy(config->texts, id, strlen(id));
	return true;
}

/* The boot id comes last: it shows that the note is whole, and not from a cloned image. */
static bool take_note(struct config *config)
{
	char id[64], noted_boot[64], boot[UUID_TEXT_BYTES];
	FILE *note = fopen(note_path(config), "re");
	bool found = note && fscanf(note, "%63s %63s", id, noted_boot) == 2;

	if (note)
		fclose(note);
	return found && boot_id_read(boot) && strcmp(boot, noted_boot) == 0 && take_id(config, id);
}

int instance_find(struct config *config, unsigned patience_ms, const char **failure)
{
	struct attempt attempt = { .arena = config->texts };
	const char *id;
	int error;

	if (take_note(config))
		return 0;
	attempt_allow(&attempt, patience_ms);
	/* A share of a command's short patience would be too little on a busy machine. */
	attempt.request_ms = MAX(attempt.request_ms, MIN(patience_ms, 2000));
	attempt.failure = "metadata service: no reply in time";
	error = metadata_get(&attempt, config->fence.ec2.metadata_url, "instance-id", &id);
	if (!error && !take_id(config, id))
		error = attempt_fail(&attempt, -EBADMSG, "metadata service: its reply is no id");
	*failure = attempt.failure;
	return error;
}

int instance_note(const struct config *config)
{
	char boot[UUID_TEXT_BYTES];
	FILE *note = boot_id_read(boot) ? fopen(note_path(config), "we") : NULL;

	if (!note)
		return -1;
	fprintf(note, "%s %s\n", config->fence.ec2.instance, boot);
	return fclose(note);
}
