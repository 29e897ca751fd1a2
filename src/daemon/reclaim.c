// SPDX-License-Identifier: Apache-2.0
#include "daemon/reclaim.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static int reclaim_escape_oom_killer(void)
{
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	if (!score)
		return -1;
	fputs("-1000", score);
	return fclose(score);
}

int reclaim_lock_memory(void)
{
	/* All code now; stacks and heap only as far as they are used. */
	return mlockall(MCL_CURRENT) ? -1 : mlockall(MCL_FUTURE | MCL_ONFAULT);
}

const char *reclaim_keep_clear(void)
{
	/* Our own allocations then start no writeback. Threads inherit this. */
	if (prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0))
		return "stay out of memory reclaim (it needs CAP_SYS_RESOURCE)";
	if (reclaim_lock_memory())
		return "lock its memory (it needs CAP_IPC_LOCK)";
	if (reclaim_escape_oom_killer())
		return "exempt itself from the OOM killer";
	if (chdir("/"))
		return "leave its working directory";
	return NULL;
}
