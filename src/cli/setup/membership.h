/* SPDX-License-Identifier: Apache-2.0 */
/* The record of the colocated cluster that this node belongs to, or is on its way into. */
#ifndef ETLM_CLI_SETUP_MEMBERSHIP_H
#define ETLM_CLI_SETUP_MEMBERSHIP_H

#include "cli/setup/setup.h"

#define MEMBERSHIP_FILE "membership.json"

/* It is written before any other file and removed after them all, and so says that they are ours.
 */
struct membership {
	const char *cluster; /* NULL if there is no record */
	const char *uuid;
	const char *node, *address;
	/* The id of the etcd member whose data is here, or "". Only with one can this node vote. */
	const char *member;
	bool witness;
	bool founding;	   /* "etlm found" has yet to write the cluster's first key */
	json_t *endpoints; /* of the voters, as last seen; never empty */
};

bool membership_load(struct setup *setup, struct membership *membership);
/* The same, but refuses if there is no record. */
bool membership_require(struct setup *setup, struct membership *membership);
bool membership_save(struct setup *setup, const struct membership *membership);
bool membership_remove(struct setup *setup);

/* Whether @endpoints is an array of "host:port" that is not empty. */
bool endpoints_are_valid(struct arena *arena, const json_t *endpoints);
/* Separated by commas. */
const char *endpoints_join(struct arena *arena, const json_t *endpoints);
/* Adds @endpoint at the front, or moves it there. */
void endpoints_prefer(json_t *endpoints, const char *endpoint);

#endif
