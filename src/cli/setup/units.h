/* SPDX-License-Identifier: Apache-2.0 */
/* The systemd units of etlm. */
#ifndef ETLM_CLI_SETUP_UNITS_H
#define ETLM_CLI_SETUP_UNITS_H

#include "cli/setup/program.h"

#define DAEMON_UNIT "etlmd.service"
#define ETCD_UNIT "etlm-etcd.service"

/* Runs systemctl with one verb and @option, which may be NULL. Returns its output. */
const char *units_command(struct setup *setup, const char *verb, const char *option,
			  const char *unit);
/* Whether or not it failed before. */
bool units_start(struct setup *setup, const char *unit);
bool units_disable_and_stop(struct setup *setup, const char *unit);

/* Enables and starts etlmd, and waits until it is registered in the configured cluster. */
bool units_bring_up_daemon(struct setup *setup, const struct config *config);
/* What etlmd says of itself. */
json_t *units_ask_daemon(struct setup *setup, const struct config *config);

#endif
