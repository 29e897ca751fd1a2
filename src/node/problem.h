/* SPDX-License-Identifier: Apache-2.0 */
/* Why something has to wait, in words for the operator. */
#ifndef ETLM_NODE_PROBLEM_H
#define ETLM_NODE_PROBLEM_H

struct problem {
	/* The errno that a mount fails with; 0 if there is no problem. EINPROGRESS fails none. */
	int error;
	char text[240];
};

void problem_set(struct problem *problem, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void problem_set_unreachable(struct problem *problem, const char *error);

#endif
