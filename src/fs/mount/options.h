/* SPDX-License-Identifier: Apache-2.0 */
/* The command line of mount.etlmfs, which mount(8) or a person writes. */
#ifndef ETLM_FS_MOUNT_OPTIONS_H
#define ETLM_FS_MOUNT_OPTIONS_H

#include "config/config.h"
#include "node/problem.h"

/* As mount(8) has them, and then our own. */
#define EXIT_MOUNT_USAGE 1
#define EXIT_MOUNT_FAILED 32
#define EXIT_FENCED 77

struct mount_options {
	struct arena *arena; /* owns the strings; the paths are absolute */
	const char *device, *mount_point, *config;
	const char *node, *log; /* or NULL */
	struct listen_address metrics;
	unsigned lease_s;
	unsigned long flags; /* for mount(2) */
	bool foreground;
	bool needs_network; /* _netdev: it may be boot time, and etcd not up yet */
	bool fake;	    /* "mount -f": do nothing */
};

/* Exits after --help, --version and a wrong word. mount_options_fini() is due either way. */
bool mount_options_parse(struct mount_options *options, int argc, char **argv,
			 struct problem *problem);
void mount_options_fini(struct mount_options *options);

#endif
