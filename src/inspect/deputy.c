// SPDX-License-Identifier: Apache-2.0
#include "inspect/deputy.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* A slow child is still of use to an asker with patience. */
#define GRACE_MS 3000
#define LOOK_MS 50

/* A free place for a child, or NULL. */
static pid_t *deputies_reap(struct deputies *deputies)
{
	pid_t *place = NULL;

	for (pid_t *pid = deputies->unreaped; pid < deputies->unreaped + DEPUTY_MAX_STUCK; pid++) {
		if (*pid && waitpid(*pid, NULL, WNOHANG))
			*pid = 0;
		if (!*pid)
			place = pid;
	}
	return place;
}

/* True if the child has done its work. If it has not ended in time, it is killed. */
static bool deputy_await(struct deputies *deputies, pid_t *pid, unsigned patience_ms)
{
	struct pollfd ended = { .fd = pidfd_open(*pid, 0), .events = POLLIN };
	int status = -1;

	for (unsigned ms = 0; ms < patience_ms && !deputies->dismissed; ms += LOOK_MS) {
		poll(&ended, 1, LOOK_MS);
		if (waitpid(*pid, &status, WNOHANG)) {
			*pid = 0;
			break;
		}
	}
	close(ended.fd);
	if (*pid)
		kill(*pid, SIGKILL);
	return status == 0;
}

void deputy_gather(struct deputies *deputies, const struct scene *scene,
		   const struct question *question, struct evidence *evidence)
{
	struct evidence *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t *place = deputies_reap(deputies);
	pid_t pid = place && shared != MAP_FAILED ? fork() : -1;

	if (pid == 0) {
		/* Above all the link to the module, which admits one daemon at a time. */
		closefrom(STDERR_FILENO + 1);
		gather(scene, question, shared);
		_exit(0);
	}
	memset(evidence, 0, sizeof(*evidence));
	if (pid < 0) {
		evidence_complain(evidence, "it cannot search: %s",
				  place ? strerror(errno) : "earlier searches are stuck");
	} else {
		*place = pid;
		if (deputy_await(deputies, place, question->budget_ms + GRACE_MS))
			*evidence = *shared;
		else
			evidence_complain(evidence, "its search did not end");
	}
	if (shared != MAP_FAILED)
		munmap(shared, sizeof(*shared));
}
