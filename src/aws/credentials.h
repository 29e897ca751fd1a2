/* SPDX-License-Identifier: Apache-2.0 */
/* AWS credentials: from the environment, else those of the instance's role. */
#ifndef ETLM_AWS_CREDENTIALS_H
#define ETLM_AWS_CREDENTIALS_H

#include "aws/attempt.h"

struct credentials {
	const char *key_id, *secret;
	const char *token; /* NULL unless they are temporary */
};

/* With a NULL @metadata_url only the environment counts. Returns 0 or a negative errno. */
int credentials_find(struct attempt *attempt, const char *metadata_url,
		     struct credentials *credentials);

#endif
