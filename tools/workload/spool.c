// SPDX-License-Identifier: Apache-2.0
/* Delivers mail to a maildir of this node's own, and collects the oldest as it fills. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "content.h"
#include "pool.h"
#include "workloads.h"

enum { BACKLOG = 20 };

/* From 1 to 16 KiB. */
static unsigned message_bytes(unsigned message)
{
	return (1 + message % 16) * 1024;
}

static struct path message_path(const char *folder, unsigned message)
{
	return path_format("%s/message%u", folder, message);
}

static void message_deliver(unsigned message, int inbox)
{
	struct path draft = message_path("tmp", message);

	content_create(draft.text, message_bytes(message), true);
	must(rename(draft.text, message_path("new", message).text), "rename", draft.text);
	must(fsync(inbox), "sync", "new");
}

static void message_collect(unsigned message)
{
	struct path path = message_path("new", message);

	content_read(path.text, message_bytes(message));
	must(unlink(path.text), "unlink", path.text);
}

void workload_spool(struct run *run)
{
	int inbox;

	must(mkdir("tmp", 0755), "mkdir", "tmp");
	must(mkdir("new", 0755), "mkdir", "new");
	inbox = (int)must(open("new", O_RDONLY | O_DIRECTORY), "open", "new");
	for (run_start(run); run_next(run);) {
		message_deliver(run->begun, inbox);
		if (run->begun > BACKLOG)
			message_collect(run->begun - BACKLOG);
	}
}
