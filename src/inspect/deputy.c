// SPDX-License-Identifier: Apache-2.0
#include "inspect/deputy.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

/* A slow child is still of use to an asker with patience. */
#define GRACE_MS 3000
#define LOOK_MS 50

struct brief {
	const struct scene *scene;
	const struct question *question;
	struct evidence *shared;
};

/* A free place for a child, or NULL. */
static struct child *deputies_reap(struct deputies *deputies)
{
	struct child *place = NULL;

	for (size_t i = 0; i < DEPUTY_MAX_STUCK; i++)
		if (child_await(&deputies->children[i], 0))
			place = &deputies->children[i];
	return place;
}

static void deputy_run(const void *arg)
{
	const struct brief *brief = arg;

	/* Above all the link to the module, which admits one daemon at a time. */
	closefrom(STDERR_FILENO + 1);
	gather(brief->scene, brief->question, brief->shared);
}

/* True if the child has done its work. If it has not ended in time, it is killed. */
static bool deputy_await(const struct deputies *deputies, struct child *child, unsigned patience_ms)
{
	uint64_t deadline_ms = clock_now_ms() + patience_ms;

	while (clock_left_ms(deadline_ms) && !deputies->dismissed)
		if (child_await(child, clock_now_ms() + LOOK_MS))
			return child->status == 0;
	child_kill(child);
	return false;
}

void deputy_gather(struct deputies *deputies, const struct scene *scene,
		   const struct question *question, struct evidence *evidence)
{
	struct child *child = deputies_reap(deputies);
	struct evidence *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int error = shared == MAP_FAILED ? -errno : 0;

	if (child && !error)
		error = child_start(child, deputy_run, &(struct brief){ scene, question, shared });
	memset(evidence, 0, sizeof(*evidence));
	if (!child || error)
		evidence_complain(evidence, "it cannot search: %s",
				  child ? strerror(-error) : "earlier searches are stuck");
	else if (deputy_await(deputies, child, question->budget_ms + GRACE_MS))
		*evidence = *shared;
	else
		evidence_complain(evidence, "its search did not end");
	if (shared != MAP_FAILED)
		munmap(shared, sizeof(*shared));
}
