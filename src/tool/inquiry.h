/* SPDX-License-Identifier: Apache-2.0 */
/* Asks the daemon for its status. It has two halves so that etcd can be read between them. */
#ifndef ETLM_TOOL_INQUIRY_H
#define ETLM_TOOL_INQUIRY_H

#include <jansson.h>
#include <stdint.h>
#include <sys/types.h>

struct inquiry {
	int socket;
	int error;
	uint64_t deadline_ms;
};

/* Does not block. A failure shows when the inquiry is finished. */
void inquiry_start(struct inquiry *inquiry, const char *path, unsigned patience_ms);
/* The daemon's object; or NULL, with the reason in @why_not. */
json_t *inquiry_finish(struct inquiry *inquiry, const char **why_not);

/* Both halves at once. */
json_t *inquiry_status(const char *path, unsigned patience_ms, const char **why_not);

/* Sends any request, a line with its newline, and returns the reply in the same way. */
json_t *inquiry_ask(const char *path, const char *request, unsigned patience_ms,
		    const char **why_not);

/* The id of the process that listens on @path; or 0, with the reason in @why_not. */
pid_t inquiry_find_process(const char *path, const char **why_not);

#endif
