/* SPDX-License-Identifier: Apache-2.0 */
/* One line of the cluster's history: a boot that was cut off from one volume. */
#ifndef ETLM_CLUSTER_FENCE_RECORD_H
#define ETLM_CLUSTER_FENCE_RECORD_H

#include "cluster/census.h"
#include "cluster/fence_job.h"

#define FENCE_RECORDS_KEPT 100

struct fence_record {
	int64_t number; /* the revision at which the fencer won the try that gave the proof */
	struct node_name victim, fencer;
	char boot[UUID_TEXT_BYTES];
	char volume[ETLM_SPACE_NAME_BYTES];
	enum doom_cause cause;
	char method[METHOD_NAME_BYTES];
	enum fence_proof proof;
	uint64_t time_s;  /* of the proof, in Unix time by the fencer's clock */
	uint64_t took_ms; /* until then, from when the fencer missed the victim */
};

#endif
