/* SPDX-License-Identifier: Apache-2.0 */
/* The health and room of each of etcd's members, as "etcd_members" in docs/cli.md. */
#ifndef ETLM_CLI_ETCD_MEMBERS_H
#define ETLM_CLI_ETCD_MEMBERS_H

#include <jansson.h>

#include "config/config.h"

/* What is known before any member has answered. */
json_t *etcd_members_unheard(const struct config *config);
/*
 * For an errand: reports {"etcd_members": ...} each time that it knows more. A member that is
 * frozen costs @patience_ms, and half as much again if no member serves.
 */
void etcd_members_report(const struct config *config, unsigned patience_ms);

#endif
