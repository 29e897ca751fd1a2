// SPDX-License-Identifier: Apache-2.0
#include "daemon/arguments.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/nearest.h"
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
	"  2  a mistake in the command line or the configuration\n";

static const struct option options[] = {
	{ "config", required_argument, NULL, 'c' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static _Noreturn __attribute__((format(printf, 1, 2))) void refuse(const char *format, ...)
{
	char message[LOG_LINE_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_make_printable(message);
	fprintf(stderr, "error: %s\nTry \"etlmd --help\".\n", message);
	exit(EXIT_USAGE);
}

/* What follows an "=" may be a secret, so it is not repeated. */
static _Noreturn void refuse_option(char *word)
{
	struct nearest nearest = { .typed = word + strspn(word, "-") };

	*strchrnul(word, '=') = '\0';
	if (optopt && strncmp(word, "--", 2) == 0)
		refuse("no value may follow \"%s\"", word);
	if (optopt)
		refuse("unknown option \"-%c\"", optopt);
	for (const struct option *option = options; option->name; option++)
		nearest_offer(&nearest, option->name);
	if (!nearest.word)
		refuse("unknown option \"%s\"", word);
	refuse("unknown option \"%s\"; the nearest is \"--%s\"", word, nearest.word);
}

const char *arguments_parse(int argc, char **argv)
{
	const char *path = CONFIG_DEFAULT_PATH;
	int option;

	while ((option = getopt_long(argc, argv, ":c:hV", options, NULL)) == 'c')
		path = optarg;
	if (option == 'h' || option == 'V') {
		fputs(option == 'h' ? usage : "etlmd " ETLM_VERSION "\n", stdout);
		exit(EXIT_SUCCESS);
	}
	if (option == ':')
		refuse("a value must follow \"%s\"", argv[optind - 1]);
	if (option != -1)
		refuse_option(argv[optind - 1]);
	if (optind < argc)
		refuse("unexpected argument \"%s\"; commands are for etlm", argv[optind]);
	return path;
}
