/* SPDX-License-Identifier: Apache-2.0 */
/* All that a machine needs to join a colocated cluster. It is a secret. */
#ifndef ETLM_CLI_SETUP_INVITATION_H
#define ETLM_CLI_SETUP_INVITATION_H

#include "cli/setup/draft.h"
#include "cli/setup/membership.h"
#include "cli/setup/pki.h"

#define INVITATION_FILE "invitation"

struct invitation {
	const char *cluster, *uuid;
	json_t *endpoints;
	struct authority authority;
	json_t *settings; /* values by section and key */
};

/* From standard input if @path is "-". */
bool invitation_read(struct setup *setup, const char *path, struct invitation *invitation);
/* Adds those of its settings that @draft does not have. */
bool invitation_apply(const struct invitation *invitation, struct draft *draft);

json_t *invitation_compose(struct setup *setup, const struct membership *membership);
/* Refuses if something is at @path that is not an invitation to this cluster. */
bool invitation_may_replace(struct setup *setup, const char *path, const char *cluster);
bool invitation_write(struct setup *setup, const char *path, const struct membership *membership);

#endif
