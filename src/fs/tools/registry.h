/* SPDX-License-Identifier: Apache-2.0 */
/* What etcd says of a volume's name and its nodes, for a tool that does not mount it. */
#ifndef ETLM_FS_TOOLS_REGISTRY_H
#define ETLM_FS_TOOLS_REGISTRY_H

#include "cluster/census.h"
#include "fs/format/label.h"
#include "node/problem.h"
#include "tool/client.h"

struct registry {
	struct client *client;
	const char *volume;
	int64_t revision;
	bool taken;	 /* etcd has some key of that name */
	int super_error; /* as from fs_parse_super(), or -ENOENT */
	unsigned version;
	struct fs_super super;
	struct census census;
};

/* Opens @client, for which client_fini() is due only after 0. @config outlives it. */
int registry_connect(struct client *client, struct config *config, const char *config_path,
		     struct problem *problem);

/* registry_fini() is due either way. */
int registry_read(struct registry *registry, struct client *client, const char *volume,
		  struct problem *problem);
void registry_fini(struct registry *registry);

/* Whether the volume is the one on the device with @label. */
bool registry_has(const struct registry *registry, const struct fs_label *label);
/* The same with the size too, and as 0 or a negative errno with its cause. */
int registry_match(const struct registry *registry, const struct fs_label *label,
		   struct problem *problem);
/* Makes @txn fail if a node has the volume mounted, or has had since the registry was read. */
void registry_if_unmounted(const struct registry *registry, struct etcd_txn *txn);

#endif
