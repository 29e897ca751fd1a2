/* SPDX-License-Identifier: Apache-2.0 */
/* What a cluster's format key means to this program. */
#ifndef ETLM_CLI_FORMAT_H
#define ETLM_CLI_FORMAT_H

#include "etcd/schema.h"
#include "tool/client.h"

struct format {
	unsigned version;
	char uuid[UUID_TEXT_BYTES];
	const char *problem; /* why the cluster cannot be used, or NULL */
};

struct etcd_txn *format_ask(struct arena *arena, const char *cluster);
/* Takes the results of that. The problem comes from @arena. */
struct format format_judge(struct arena *arena, const char *cluster,
			   const struct etcd_result *reads);
/* Both at once. Returns the client's status; the problem lives as long as the client. */
int format_read(struct format *format, struct client *client, const char *cluster);

#endif
