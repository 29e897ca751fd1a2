/* SPDX-License-Identifier: Apache-2.0 */
/* The steps that founding, joining, renewing and leaving a colocated cluster have in common. */
#ifndef ETLM_CLI_SETUP_COLOCATION_H
#define ETLM_CLI_SETUP_COLOCATION_H

#include "cli/setup/draft.h"
#include "cli/setup/ensemble.h"

struct colocation {
	struct setup *setup;
	struct membership membership;
	struct ensemble ensemble;
	struct draft *draft;
	bool is_new; /* there was no membership */
	gid_t etcd_group;
	const char *expiry;
};

/* Takes the lock, and reads the membership and the configuration. It changes no file. */
bool colocation_open(struct colocation *colocation, struct setup *setup);
/*
 * Once the membership has the cluster, its endpoints and an address: checks that no file is
 * another's and that the configuration would be valid, and only then saves the membership.
 */
bool colocation_begin(struct colocation *colocation);
/* Whether @stem is the cluster's name as it was given to "etlm found", without its suffix. */
bool colocation_has_stem(const struct colocation *colocation, const char *stem);
/* From --address or the membership; else NULL in @address. */
bool colocation_take_address(struct colocation *colocation, const char **address);
bool colocation_issue(struct colocation *colocation);
/* Saves the membership, and the configuration with the endpoints that it has now. */
bool colocation_configure(struct colocation *colocation);
/* Takes out of the configuration what colocation_configure() has put in. */
bool colocation_unconfigure(struct colocation *colocation);

json_t *colocation_describe(const struct colocation *colocation);
void colocation_print(const json_t *description);

#endif
