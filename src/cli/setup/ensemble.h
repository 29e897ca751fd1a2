/* SPDX-License-Identifier: Apache-2.0 */
/* The members of a colocated etcd, and changes to them. */
#ifndef ETLM_CLI_SETUP_ENSEMBLE_H
#define ETLM_CLI_SETUP_ENSEMBLE_H

#include "cli/setup/membership.h"
#include "cli/setup/program.h"

#define ENSEMBLE_MAX_VOTERS 5

struct peer {
	const char *id, *url;
	const char *name, *endpoint; /* "" until it has started */
	bool learner;
};

struct ensemble {
	struct setup *setup;
	struct membership *membership;
	/* As the last survey found them. */
	const char *endpoint; /* that answered, and to which changes go */
	const char *format;   /* the value of the cluster's format key, or "" */
	struct peer *peers;
	size_t count, voters;
	struct program turn;
};

struct peer_status {
	const char *id;
	bool leads;
	json_int_t index, applied_index; /* in its log */
};

/* Finds the members as they are now, and updates the membership's endpoints without saving it. */
bool ensemble_survey(struct ensemble *ensemble);
/* Says what it waits for, and tries until time is up. */
bool ensemble_await_survey(struct ensemble *ensemble);
/* Refuses unless the survey found the cluster. Takes its UUID, which a later "etlm init" changes.
 */
bool ensemble_check_cluster(const struct ensemble *ensemble);
/* This node's member, or NULL. */
const struct peer *ensemble_find_own(const struct ensemble *ensemble);
/* Whether each member, in order, is a voter that is in touch with a quorum. */
const bool *ensemble_check_health(struct ensemble *ensemble);
bool ensemble_ask_status(struct setup *setup, const char *endpoint, struct peer_status *status);

/*
 * One command at a time changes the members, in the whole cluster. Its turn is on a lease, and so
 * passes on if it dies. A survey from before the turn is out of date.
 */
bool ensemble_take_turn(struct ensemble *ensemble);
bool ensemble_has_turn(const struct ensemble *ensemble);
void ensemble_end_turn(struct ensemble *ensemble);

/* After a failure, the change may have been made, or may yet be. The first returns the id. */
const char *ensemble_add_learner(struct ensemble *ensemble, const char *url);
bool ensemble_promote(struct ensemble *ensemble, const struct peer *peer);
bool ensemble_remove(struct ensemble *ensemble, const struct peer *peer);
/* Has @peer, if it leads, pass that on to @heir. */
bool ensemble_hand_over(struct ensemble *ensemble, const struct peer *peer,
			const struct peer *heir);

#endif
