/* SPDX-License-Identifier: Apache-2.0 */
/* Answers a question from this node's debugfs and /proc, without opening a volume's files. */
#ifndef ETLM_INSPECT_GATHER_H
#define ETLM_INSPECT_GATHER_H

#include "inspect/evidence.h"

struct scene {
	const char *root; /* where /sys is: "" but in tests */
	const char *cluster;
};

/* Keeps to the question's budget, and says so if that made it miss something. */
void gather(const struct scene *scene, const struct question *question, struct evidence *evidence);

#endif
