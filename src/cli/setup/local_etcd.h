/* SPDX-License-Identifier: Apache-2.0 */
/* This node's own etcd: its settings, its unit and its data. */
#ifndef ETLM_CLI_SETUP_LOCAL_ETCD_H
#define ETLM_CLI_SETUP_LOCAL_ETCD_H

#include <sys/types.h>

#include "cli/setup/ensemble.h"

#define LOCAL_ETCD_SETTINGS "etcd.env"

const char *local_etcd_endpoint(struct arena *arena, const char *address);
const char *local_etcd_peer_url(struct arena *arena, const char *address);
const char *local_etcd_data_path(struct setup *setup);
bool local_etcd_has_data(struct setup *setup);

/* Checks that the unit would read our settings, and finds the group that it runs in. */
bool local_etcd_inspect_unit(struct setup *setup, gid_t *group);

/*
 * Starts it with no data: as the learner that @ensemble lists at this address, or, with NULL, as
 * a new etcd. Returns its id once it serves.
 */
const char *local_etcd_bootstrap(struct setup *setup, const struct membership *membership,
				 const struct ensemble *ensemble);
/*
 * Records that the data is member @id's and enables the unit, with settings under which etcd does
 * not start if the data is lost. It would otherwise found a second etcd, or vote having forgotten
 * what it has promised.
 */
bool local_etcd_settle(struct setup *setup, struct membership *membership, const char *id);
/* Settles it again, starts it if need be, and waits until it serves. */
bool local_etcd_resume(struct setup *setup, struct membership *membership);
/* Stops it, and removes its settings and data. It must be no voter. */
bool local_etcd_discard(struct setup *setup, struct membership *membership);

#endif
