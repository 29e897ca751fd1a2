/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a command is about. The configuration names one cluster, that of etlmd and GFS2; and each
 * etlmfs volume is a cluster of its own. Find the domains before this process has threads.
 */
#ifndef ETLM_CLI_DOMAIN_H
#define ETLM_CLI_DOMAIN_H

#include "cli/command.h"
#include "inspect/mounts.h"

#define DOMAIN_OPTION                                                                              \
	{                                                                                          \
		"volume", "VOLUME", "an etlmfs volume, by name or mount point"                     \
	}

/* A mount of an etlmfs volume on this machine, be it alive or not. */
struct local_mount {
	const char *node, *socket;
	const char *point; /* printable */
	dev_t device;
	struct local_mount *next;
};

struct domain {
	/* For a volume: its name, and its first mount's node and socket, which else are empty. */
	struct config config;
	bool is_etlmfs;
	struct local_mount *mounts;
	bool is_missing;    /* it was found in /etc/fstab, and is not mounted */
	const char *option; /* that names it to another command, after a space; or "" */
	struct domain *next;
};

struct domains {
	struct domain *first;	 /* the configuration's comes first, if it is among them */
	const char *gfs2_volume; /* if --volume names no etlmfs volume; else NULL */
};

enum domain_scope { SCOPE_ETLMFS, SCOPE_ANY_VOLUME };

/* Checks --volume, and returns it. NULL if it is absent. */
const char *domain_option(const struct invocation *invocation);

/*
 * What @volume, a name or a mount point, belongs to. Without it: the etlmfs volumes that are
 * mounted here; and the configuration's cluster, unless those are all that this machine has.
 * With SCOPE_ETLMFS, a machine that has nothing mounted goes by its /etc/fstab.
 * Returns why there is none, or NULL. The result comes from the invocation's arena.
 */
const char *domains_find(struct domains *domains, struct invocation *invocation, const char *volume,
			 enum domain_scope scope, uint64_t deadline_ms);
/* For a command with DOMAIN_OPTION that acts on one. Exits if there is none, or no obvious one. */
const struct domain *domain_choose(struct invocation *invocation);

/* Adds the domain's mounts on this machine. */
void domain_add_mounts(const struct domain *domain, struct mounts *mounts);

#endif
