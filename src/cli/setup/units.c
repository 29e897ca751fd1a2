// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/units.h"

#include <sys/param.h>

#include "cli/fields.h"
#include "tool/inquiry.h"

/* So that a run whose time is up can still tidy up. */
#define LEAST_PATIENCE_MS 15000
#define DAEMON_PATIENCE_MS 1500

const char *units_command(struct setup *setup, const char *verb, const char *option,
			  const char *unit)
{
	struct program program;

	if (!program_start(setup, &program, ARGUMENTS("systemctl", verb, unit, option)))
		return NULL;
	if (program_finish(setup, &program, MAX(setup_left_ms(setup), LEAST_PATIENCE_MS)))
		return program.output;
	setup_fail(setup, "cannot %s %s (\"journalctl -u %s\" may say more): %s", verb, unit, unit,
		   setup->error);
	return NULL;
}

bool units_start(struct setup *setup, const char *unit)
{
	setup_say(setup, arena_printf(setup->arena, "starting %s", unit));
	/* This lifts systemd's limit on starts. It fails for a unit that is not loaded yet. */
	units_command(setup, "reset-failed", NULL, unit);
	return units_command(setup, "start", NULL, unit);
}

bool units_disable_and_stop(struct setup *setup, const char *unit)
{
	return units_command(setup, "disable", "--now", unit);
}

json_t *units_ask_daemon(struct setup *setup, const struct config *config)
{
	const char *why_not;
	json_t *status =
		setup_keep(setup, inquiry_status(config->socket, DAEMON_PATIENCE_MS, &why_not));

	if (!status)
		setup_fail(setup, "etlmd does not answer: %s", why_not);
	return status;
}

static bool daemon_is_registered(struct setup *setup, const struct config *config)
{
	json_t *status = units_ask_daemon(setup, config);

	if (!status)
		return false;
	if (!field_is(status, "cluster", config->cluster))
		return setup_refuse(
			setup,
			"etlmd still serves cluster \"%s\"; unmount its volumes, stop " DAEMON_UNIT
			" and run this again",
			field_text(status, "cluster"));
	return json_is_true(json_object_get(status, "registered")) ||
	       setup_fail(setup, "etlmd is not registered: %s", field_text(status, "problem"));
}

bool units_bring_up_daemon(struct setup *setup, const struct config *config)
{
	if (!units_command(setup, "enable", NULL, DAEMON_UNIT) || !units_start(setup, DAEMON_UNIT))
		return false;
	while (!daemon_is_registered(setup, config))
		if (!setup_may_retry(setup))
			return false;
	return true;
}
