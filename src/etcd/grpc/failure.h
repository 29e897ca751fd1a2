/* SPDX-License-Identifier: Apache-2.0 */
/* What a failed call says about its outcome and about the member. */
#ifndef ETLM_ETCD_GRPC_FAILURE_H
#define ETLM_ETCD_GRPC_FAILURE_H

#include <stdbool.h>

struct failure {
	int status; /* as in etcd/transport.h */
	bool blames_member;
};

/* gRPC's status codes mix outcomes that are known with ones that are not, so the text decides. */
struct failure failure_classify(const char *message);

#endif
