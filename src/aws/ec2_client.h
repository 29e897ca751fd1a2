/* SPDX-License-Identifier: Apache-2.0 */
/* Signed calls to the query APIs of EC2 and of EC2 Auto Scaling. */
#ifndef ETLM_AWS_EC2_CLIENT_H
#define ETLM_AWS_EC2_CLIENT_H

#include "aws/credentials.h"
#include "aws/xml.h"

struct ec2_client {
	struct attempt *attempt;
	const struct ec2_service *service;
	const char *region, *url;
	struct credentials credentials;
};

struct ec2_reply {
	const struct xml *result; /* the <ACTIONResponse> element, or NULL */
	const char *refusal;	  /* EC2's error code, or "" */
};

/* Any of the three strings may be NULL. Returns 0 or a negative errno. There is no fini. */
int ec2_client_init(struct ec2_client *client, struct attempt *attempt, const char *region,
		    const char *endpoint, const char *metadata_url);
int ec2_client_init_auto_scaling(struct ec2_client *client, struct attempt *attempt,
				 const char *region, const char *endpoint,
				 const char *metadata_url);

/*
 * @parameters is a form, already encoded. The call may reach EC2 more than once. Returns 0,
 * -EACCES for a refusal, -EBADMSG for a reply that is not EC2's, or -ETIMEDOUT.
 */
int ec2_client_call(const struct ec2_client *client, const char *action, const char *parameters,
		    struct ec2_reply *reply);

#endif
