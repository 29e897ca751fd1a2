/* SPDX-License-Identifier: Apache-2.0 */
/* What a failed call says about its outcome and about the member. */
#ifndef ETLM_ETCD_GRPC_FAILURE_H
#define ETLM_ETCD_GRPC_FAILURE_H

#include <stdbool.h>

/* How gRPC's C core starts that message. */
#define FAILURE_UNSENT "failed to connect to all addresses"

struct failure {
	int status; /* as in etcd/transport.h */
	bool blames_member;
};

/* gRPC's status codes mix outcomes that are known with ones that are not, so the text decides. */
struct failure failure_classify(const char *message);

#endif
