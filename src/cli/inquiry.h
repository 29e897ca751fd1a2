/* SPDX-License-Identifier: Apache-2.0 */
/* Asks the daemon for its status. It has two halves so that etcd can be read between them. */
#ifndef ETLM_CLI_INQUIRY_H
#define ETLM_CLI_INQUIRY_H

#include <jansson.h>
#include <stdint.h>

struct inquiry {
	int socket;
	int error;
	uint64_t deadline_ms;
};

/* Does not block. A failure shows when the inquiry is finished. */
void inquiry_start(struct inquiry *inquiry, const char *path, unsigned patience_ms);
/* The daemon's object; or NULL, with the reason in @why_not. */
json_t *inquiry_finish(struct inquiry *inquiry, const char **why_not);

#endif
