/* SPDX-License-Identifier: Apache-2.0 */
/* Says what is wrong in the parts of a status report. */
#ifndef ETLM_CLI_VERDICT_H
#define ETLM_CLI_VERDICT_H

#include <jansson.h>

#include "cli/domain.h"
#include "tool/inquiry.h"

/* Each adds strings to the arrays, and takes NULL for a part that could not be read. */
void verdict_on_daemon(const json_t *daemon, const struct config *config, json_t *problems);
void verdict_on_cluster(const json_t *etcd, const struct domain *domain, json_t *problems,
			json_t *warnings);
void verdict_on_etcd_members(const json_t *members, json_t *problems, json_t *warnings);

/* Finishes an inquiry of the mount, judges the reply, and returns it or NULL. */
json_t *verdict_on_mount(struct inquiry *inquiry, const struct local_mount *mount,
			 json_t *problems);
/* For an item of "etlmfs[].mounts". */
void verdict_on_losses(const json_t *mount, json_t *warnings);
/* etlmfs stops short of etcd's quota. */
void verdict_on_room_for_files(const json_t *members, json_t *problems);

/* The problem that an item of "etcd.recoveries" is. */
json_t *verdict_on_recovery(const json_t *recovery);
/* The problem that an item of "daemon.recoveries" is, or NULL. */
json_t *verdict_on_attempt(const json_t *recovery);

#endif
