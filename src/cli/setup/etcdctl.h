/* SPDX-License-Identifier: Apache-2.0 */
/* Runs etcdctl with this node's certificate. */
#ifndef ETLM_CLI_SETUP_ETCDCTL_H
#define ETLM_CLI_SETUP_ETCDCTL_H

#include "cli/setup/program.h"

/* @words ends in NULL. */
bool etcdctl_start(struct setup *setup, struct program *program, const char *endpoints,
		   const char *const *words);
/* Runs it to its end, and returns its output. */
const char *etcdctl_run(struct setup *setup, const char *endpoints, const char *const *words);
/*
 * The same, with the output parsed, even that of a failure. Each member's id becomes a string of
 * hex digits, as etcdctl takes it.
 */
json_t *etcdctl_query(struct setup *setup, const char *endpoints, const char *const *words);

#endif
