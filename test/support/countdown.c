// SPDX-License-Identifier: Apache-2.0
#include "support/countdown.h"

#include <check.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/must.h"
#include "sim/trace.h"

countdown_t *countdown_attach(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	countdown_t *countdown;

	ck_assert_int_eq(ftruncate(fd, sizeof(*countdown)), 0);
	countdown = mmap(NULL, sizeof(*countdown), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ck_assert(countdown != MAP_FAILED);
	close(fd);
	setenv(COUNTDOWN_VARIABLE, path, 1);
	setenv("LD_PRELOAD", PRELOAD_PATH, 1);
	setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
	return countdown;
}

void countdown_detach(void)
{
	unsetenv("LD_PRELOAD");
}

static unsigned long setting(const char *name, unsigned usual)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 10) : usual;
}

unsigned countdown_plan(unsigned usual)
{
	sim_seed(setting("ETLM_SEED", 1));
	return setting("ETLM_FAILURES", usual);
}

void countdown_check_end(const countdown_t *countdown, int status, const char *log)
{
	ck_assert_msg(*countdown <= 0 && WIFEXITED(status) &&
			      WEXITSTATUS(status) == EXIT_NO_MEMORY &&
			      strstr(log, "error: out of memory"),
		      "it ended with status %#x:\n%.3000s", status, log);
}
