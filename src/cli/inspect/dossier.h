/* SPDX-License-Identifier: Apache-2.0 */
/* All that "etlm why" has found out, from etcd and from the nodes. */
#ifndef ETLM_CLI_INSPECT_DOSSIER_H
#define ETLM_CLI_INSPECT_DOSSIER_H

#include "cli/inspect/record.h"
#include "inspect/evidence.h"

struct testimony {
	struct node_name node;
	struct evidence *evidence; /* NULL if the node was asked and has not answered */
};

struct known_file {
	struct lock_id id; /* any of its locks */
	const char *path;  /* printable */
};

struct dossier {
	struct record *records; /* a claim's is about one lock, in the mode that it gives that */
	struct testimony *testimonies;
	struct known_file *files;
	size_t record_count, testimony_count, file_count;
	json_t *recoveries;	 /* as in "etlm status"; may be NULL */
	const char *only_volume; /* whose long waits count; NULL for all */
	uint64_t now_ms;	 /* Unix time */
	bool is_etlmfs;
	bool has_etcd; /* its waits and their holders have been read */
};

#endif
