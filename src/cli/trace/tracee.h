/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps track of the daemon's process, and of the file that it runs, across restarts. */
#ifndef ETLM_CLI_TRACEE_H
#define ETLM_CLI_TRACEE_H

#include <stdbool.h>

struct tracee {
	const char *socket_path;
	int process_fd; /* its folder in /proc; negative while no daemon runs */
	int program_fd; /* of the last daemon found */
};

enum tracee_change {
	TRACEE_UNCHANGED, /* or gone, and not back yet */
	TRACEE_RESTARTED, /* from the same file */
	TRACEE_REPLACED,  /* restarted from another file */
};

/* Finds the process that listens on the control socket. If it cannot, it logs why. */
bool tracee_init(struct tracee *tracee, const char *socket_path);
void tracee_fini(struct tracee *tracee);

/* Does not block, and does not disturb a daemon that is still there. */
enum tracee_change tracee_refresh(struct tracee *tracee);

static inline bool tracee_found(const struct tracee *tracee)
{
	return tracee->process_fd >= 0;
}

#endif
