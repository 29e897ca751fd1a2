// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/etcdctl.h"

#include <stdlib.h>
#include <string.h>

#include "base/must.h"
#include "cli/fields.h"
#include "cli/setup/pki.h"

#define MAX_ARGUMENTS 16
/* etcdctl keeps trying a member that refuses connections for this long too. */
#define COMMAND_TIMEOUT "3s"
#define PATIENCE_MS 30000
#define COMPLAINT "Error: "

bool etcdctl_start(struct setup *setup, struct program *program, const char *endpoints,
		   const char *const *words)
{
	struct arena *arena = setup->arena;
	const char *arguments[MAX_ARGUMENTS + 1] = {
		"etcdctl",
		arena_printf(arena, "--endpoints=%s", endpoints),
		arena_printf(arena, "--cacert=%s", setup_path(setup, PKI_CA_CERT)),
		arena_printf(arena, "--cert=%s", setup_path(setup, PKI_NODE_CERT)),
		arena_printf(arena, "--key=%s", setup_path(setup, PKI_NODE_KEY)),
		arena_printf(arena, "--command-timeout=%s", COMMAND_TIMEOUT),
	};
	size_t count = 0;

	while (arguments[count])
		count++;
	for (; *words; words++) {
		ASSERT(count < MAX_ARGUMENTS);
		arguments[count++] = *words;
	}
	return program_start(setup, program, arguments);
}

/* Its last line often says only that time ran out. The cause is in the log line before it. */
static void explain(struct setup *setup, const struct program *program, const char *endpoints)
{
	const char *reason = setup->error, *log_line = strrchr(program->errors, '{');
	json_t *entry = log_line ? json_loads(log_line, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
	const char *cause = field_text(setup_keep(setup, entry), "error"), *detail;

	while ((detail = strstr(cause, "desc = ")))
		cause = detail + strlen("desc = ");
	if (strncmp(reason, COMPLAINT, strlen(COMPLAINT)) == 0)
		reason = *cause ? cause : reason + strlen(COMPLAINT);
	if (strstr(reason, "all SubConns are in TransientFailure"))
		reason = "no connection; it is down or out of reach, or a certificate has expired";
	if (!setup->refused)
		setup_fail(setup, "etcd at %s: %s", endpoints, reason);
}

static bool run(struct setup *setup, struct program *program, const char *endpoints,
		const char *const *words)
{
	if (!etcdctl_start(setup, program, endpoints, words))
		return false;
	if (program_finish(setup, program, PATIENCE_MS))
		return true;
	explain(setup, program, endpoints);
	return false;
}

const char *etcdctl_run(struct setup *setup, const char *endpoints, const char *const *words)
{
	struct program program;

	return run(setup, &program, endpoints, words) ? program.output : NULL;
}

/* Ids take all 64 bits, which is one more than Jansson's numbers have. */
static const char *quote_ids(struct arena *arena, const char *text)
{
	static const char *const keys[] = { "\"ID\":", "\"member_id\":", "\"cluster_id\":",
					    "\"leader\":" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *found;

		for (size_t done = 0; (found = strstr(text + done, keys[i]));) {
			char *rest;
			unsigned long long id;

			done = (size_t)(found - text) + strlen(keys[i]);
			id = strtoull(text + done, &rest, 10);
			text = arena_printf(arena, "%.*s\"%llx\"%s", (int)done, text, id, rest);
		}
	}
	return text;
}

json_t *etcdctl_query(struct setup *setup, const char *endpoints, const char *const *words)
{
	const char *all[MAX_ARGUMENTS + 1] = { "--write-out=json" };
	struct program program;
	bool succeeded;
	json_t *reply;

	for (size_t i = 0; words[i]; i++) {
		ASSERT(i + 1 < MAX_ARGUMENTS);
		all[i + 1] = words[i];
	}
	succeeded = run(setup, &program, endpoints, all);
	if (setup->refused)
		return NULL;
	reply = setup_keep(setup, json_loads(quote_ids(setup->arena, program.output), 0, NULL));
	if (!reply && succeeded)
		setup_refuse(setup, "etcdctl printed no JSON: \"%.200s\"", program.output);
	return reply;
}
