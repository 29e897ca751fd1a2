/* SPDX-License-Identifier: Apache-2.0 */
/* Fencing through EC2's API. These calls block, and several threads may make them at once. */
#ifndef ETLM_FENCE_EC2_H
#define ETLM_FENCE_EC2_H

#include <stdatomic.h>

#include "cluster/fence_job.h"

struct ec2_options {
	const char *region;	      /* NULL: ask the metadata service */
	const char *instance;	      /* this node's; NULL: ask the metadata service */
	const char *endpoint;	      /* a URL; NULL: the region's own */
	const char *metadata_url;     /* NULL: never contact a metadata service */
	unsigned deadline_ms;	      /* for stopping, and again for detaching */
	const atomic_bool *abandoned; /* once set, a call fails within a second */
};

/* Checks that this node could fence, and sets job->handle.instance. Or sets .error and .detail. */
void ec2_enrol(const struct ec2_options *options, struct fence_job *job);

/* Checks by a dry run that job->handle.instance could be stopped. Sets .error and .detail. */
void ec2_drill(const struct ec2_options *options, struct fence_job *job);

/*
 * Stops job->handle.instance, or else detaches @ebs_volume ("vol-...", or NULL if the disk is no
 * EBS volume) from it. Sets .proof, or .error, and .detail in either case.
 */
void ec2_cut_off(const struct ec2_options *options, const char *ebs_volume, struct fence_job *job);

#endif
