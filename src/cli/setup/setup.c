// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/must.h"
#include "cli/setup/store.h"

#define DEFAULT_TIMEOUT_MS (5 * 60 * 1000)
#define MAX_TIMEOUT_MS (60 * 60 * 1000)
#define PAUSE_MS 300
/* For steps that are getting somewhere when time is up. */
#define GRACE_MS 30000

int setup_run(struct invocation *invocation, json_t *(*work)(struct setup *setup),
	      void (*print)(const json_t *result))
{
	unsigned timeout_ms = invocation_duration_ms(invocation, "timeout", 1000, MAX_TIMEOUT_MS,
						     DEFAULT_TIMEOUT_MS);
	struct setup setup = {
		.invocation = invocation,
		.arena = invocation->arena,
		.deadline_ms = clock_now_ms() + timeout_ms,
		.last_said = "",
		.kept = json_array(),
	};
	json_t *result;

	setup.config_path = setup_absolute(&setup, invocation->config_path);
	setup.folder = dirname(arena_printf(setup.arena, "%s", setup.config_path));
	result = work(&setup);
	json_decref(setup.kept);
	if (!result)
		return invocation_fail(invocation, "%s", setup.error);
	invocation_print(invocation, result, print);
	return EXIT_SUCCESS;
}

bool setup_lock(struct setup *setup)
{
	int fd;

	if (!store_make_folder(setup, setup->folder))
		return false;
	fd = open(setup->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
		return true;
	if (errno == EWOULDBLOCK)
		return setup_refuse(setup, "another etlm is changing %s; let it finish",
				    setup->folder);
	return setup_refuse(setup, "cannot lock %s: %m", setup->folder);
}

const char *setup_path(struct setup *setup, const char *name)
{
	return arena_printf(setup->arena, "%s/%s", setup->folder, name);
}

const char *setup_absolute(struct setup *setup, const char *path)
{
	char here[PATH_MAX];

	if (*path == '/' || !getcwd(here, sizeof(here)))
		return path;
	return arena_printf(setup->arena, "%s/%s", here, path + (strncmp(path, "./", 2) ? 0 : 2));
}

json_t *setup_keep(struct setup *setup, json_t *json)
{
	json_array_append_new(setup->kept, json);
	return json;
}

bool setup_fail(struct setup *setup, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	ASSERT(vasprintf(&text, format, args) >= 0);
	va_end(args);
	setup->error = arena_printf(setup->arena, "%s", text);
	free(text);
	return false;
}

void setup_say(struct setup *setup, const char *text)
{
	char *line = arena_printf(setup->arena, "%s", text);

	log_make_printable(line);
	if (strcmp(line, setup->last_said) != 0)
		fprintf(stderr, "%s\n", line);
	setup->last_said = line;
}

bool setup_may_retry(struct setup *setup)
{
	if (setup->refused)
		return false;
	if (!setup_left_ms(setup))
		return setup_fail(setup, "time is up, and it is safe to run this again: %s",
				  setup->error);
	setup_say(setup, arena_printf(setup->arena, "waiting: %s", setup->error));
	uv_sleep(PAUSE_MS);
	return true;
}

bool setup_may_go_on(struct setup *setup, bool succeeded)
{
	if (!succeeded)
		return setup_may_retry(setup);
	return clock_now_ms() < setup->deadline_ms + GRACE_MS ||
	       setup_fail(setup, "time is up, and it is safe to run this again");
}

unsigned setup_left_ms(const struct setup *setup)
{
	return clock_left_ms(setup->deadline_ms);
}
