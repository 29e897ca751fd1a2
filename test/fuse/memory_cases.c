// SPDX-License-Identifier: Apache-2.0
/* Mounts whose allocations fail. */
#include <stdio.h>

#include "fuse/rig.h"
#include "sim/trace.h"
#include "support/countdown.h"

#define USUAL_FAILURES 2
/* About as many as 20 files take. */
#define WORKING_ALLOCATIONS 3000

static const char *text_of(unsigned file)
{
	return TEXT("the text of %u", file);
}

static bool try_file(unsigned file)
{
	int fd = open(TEXT("a/%u", file), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	bool synced = fd >= 0 && dprintf(fd, "%s", text_of(file)) > 0 && !fsync(fd);

	if (fd >= 0)
		close(fd);
	return synced;
}

START_TEST(mount_without_memory_ends_and_loses_nothing_that_was_synced)
{
	unsigned failures = countdown_plan(USUAL_FAILURES), files = 0;

	while (failures--) {
		countdown_t *countdown = countdown_attach(TEXT("%s/countdown", workspace.folder));
		int status;

		*countdown = COUNTDOWN_NEVER;
		mount_nodes("a");
		countdown_detach();
		*countdown = 1 + sim_below(WORKING_ALLOCATIONS);
		while (try_file(files))
			files++;
		status = await_exit('a');
		countdown_check_end(countdown, status, get_bytes("a.log", NULL));
		OK(unlink("a.log"));
	}
	/* The teardown checks the volume. */
	mount_nodes("ab");
	for (unsigned file = 0; file < files; file++)
		expect_text(TEXT("b/%u", file), text_of(file));
	put_text(TEXT("b/%u", files), "its lock is free");
}
END_TEST

void add_memory_cases(TCase *tcase)
{
	tcase_add_test(tcase, mount_without_memory_ends_and_loses_nothing_that_was_synced);
}
