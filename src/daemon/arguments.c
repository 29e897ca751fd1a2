// SPDX-License-Identifier: Apache-2.0
#include "daemon/arguments.h"

#include <stddef.h>

#include "config/config.h"

static const char usage[] =
	"usage: etlmd [--config FILE]\n"
	"\n"
	"Serves this node's GFS2 locks from etcd. It stays in the foreground, and logs to the\n"
	"journal under systemd and to standard error otherwise. Mounts outlive it: while it is\n"
	"away, locks that need etcd wait.\n"
	"\n"
	"Options:\n"
	"  -c, --config FILE  default: " CONFIG_DEFAULT_PATH "\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"Examples:\n"
	"  systemctl restart etlmd         restart it; volumes stay mounted\n"
	"  journalctl -u etlmd -p warning  see what has gone wrong\n"
	"  etlmd --config ./etlm.conf      run it by hand\n"
	"\n"
	"Exit codes:\n"
	"  0  stopped by SIGTERM or SIGINT\n"
	"  1  it could not start or go on, and the log says why\n"
	"  2  a mistake in the command line or the configuration\n"
	" 12  it ran out of memory\n";

static const struct option options[] = {
	{ "config", required_argument, NULL, 'c' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

const char *arguments_parse(int argc, char **argv)
{
	const struct syntax syntax = { "etlmd", usage, options, EXIT_USAGE };
	const char *path = CONFIG_DEFAULT_PATH;

	while (syntax_next(&syntax, argc, argv) != -1)
		path = optarg;
	if (optind < argc)
		syntax_refuse(&syntax, "unexpected argument \"%s\"; commands are for etlm",
			      argv[optind]);
	return path;
}
