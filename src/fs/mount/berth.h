/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One node's place on this machine for one volume: a folder with its socket and notes, and a lock
 * that lasts as long as the process. Whoever has the lock knows that the last holder has stopped.
 */
#ifndef ETLM_FS_MOUNT_BERTH_H
#define ETLM_FS_MOUNT_BERTH_H

#include "config/config.h"
#include "node/node.h"

struct berth {
	int fd, disk_fd;
	const char *volumes_folder;
};

/*
 * Waits for a process that is unmounting. Moves the socket of @config, whose cluster is the
 * volume, into the folder, and sets the identity in @node. Nothing gives the berth up but the exit.
 */
bool berth_take(struct berth *berth, struct config *config, struct node_options *node,
		struct problem *problem);
/* Tells the next holder of which boot it has proof. */
void berth_note_boot(const struct berth *berth, const struct identity *self);
/* From now on the next one waits, rather than fail. */
void berth_begin_leaving(const struct berth *berth);

/*
 * A disk knows a machine by one key, so two nodes on one machine could not be told apart. Take the
 * disk before enrolling, and free it if that has put no key there.
 */
bool berth_take_disk(struct berth *berth, dev_t disk, struct problem *problem);
void berth_free_disk(struct berth *berth);

#endif
