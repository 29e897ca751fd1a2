// SPDX-License-Identifier: Apache-2.0
/*
 * Stands in for the daemon, since a test that has used gRPC cannot fork a keeper itself.
 * Takes LIMIT_MS SOCKET ENDPOINT... Tells the keeper each lease that it reads, then answers with
 * one byte: how many lines it has logged.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/must.h"
#include "daemon/keeper.h"

static unsigned char logged;

static void count_line(enum log_level level, const char *line)
{
	(void)level;
	(void)line;
	logged++;
}

int main(int argc, char **argv)
{
	struct config config = { .endpoints = argv + 3,
				 .endpoint_count = argc - 3,
				 .timeout_ms = 2000,
				 .access.discover = true };
	struct keeper *keeper;
	int64_t lease;

	ASSERT(argc > 3);
	snprintf(config.socket, sizeof(config.socket), "%s", argv[2]);
	keeper = keeper_start(&config, strtoul(argv[1], NULL, 10));
	ASSERT(keeper);
	log_set_sink(count_line, LOG_DEBUG);
	while (read(STDIN_FILENO, &lease, sizeof(lease)) == sizeof(lease)) {
		keeper_tell(keeper, lease);
		ASSERT(write(STDOUT_FILENO, &logged, 1) == 1);
	}
	keeper_stop(keeper);
	return EXIT_SUCCESS;
}
