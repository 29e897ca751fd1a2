// SPDX-License-Identifier: Apache-2.0
/* etlm: options, and the choice of command. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"

#define EXIT_USAGE 2

static const char usage[] =
	"usage: etlm [--config FILE] COMMAND\n"
	"\n"
	"Commands:\n"
	"  init             found the cluster in etcd; running it again changes nothing\n"
	"  status [--json]  show this node, the members, the volumes and why anything waits\n"
	"\n"
	"Options:\n"
	"  -c, --config FILE  default: " CONFIG_DEFAULT_PATH "\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"Exit codes:\n"
	"  0  the cluster exists (init), or this node is ready (status)\n"
	"  1  it does not or is not, and the output says why\n"
	"  2  a mistake in the command line or the configuration\n";

struct arguments {
	const char *config_path;
	enum { INIT, STATUS } command;
	bool as_json;
};

static _Noreturn void exit_with_hint(void)
{
	fputs("Try \"etlm --help\".\n", stderr);
	exit(EXIT_USAGE);
}

static _Noreturn void refuse(const char *what, char *word)
{
	log_make_printable(word);
	fprintf(stderr, "error: %s \"%s\"\n", what, word);
	exit_with_hint();
}

static void parse_options(int argc, char **argv, struct arguments *arguments)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, "c:hV", options, NULL)) != -1;) {
		switch (option) {
		case 'c':
			arguments->config_path = optarg;
			break;
		case 'j':
			arguments->as_json = true;
			break;
		case 'h':
		case 'V':
			fputs(option == 'h' ? usage : "etlm " ETLM_VERSION "\n", stdout);
			exit(EXIT_SUCCESS);
		default:
			exit_with_hint();
		}
	}
}

/* Returns only if there is a command to run. */
static struct arguments parse_arguments(int argc, char **argv)
{
	struct arguments arguments = { .config_path = CONFIG_DEFAULT_PATH };

	parse_options(argc, argv, &arguments);
	if (optind == argc) {
		fputs(usage, stderr);
		exit(EXIT_USAGE);
	}
	if (strcmp(argv[optind], "status") == 0)
		arguments.command = STATUS;
	else if (strcmp(argv[optind], "init") == 0)
		arguments.command = INIT;
	else
		refuse("unknown command", argv[optind]);
	if (optind + 1 < argc)
		refuse("unexpected argument", argv[optind + 1]);
	if (arguments.as_json && arguments.command != STATUS)
		refuse("--json does not apply to", argv[optind]);
	return arguments;
}

int main(int argc, char **argv)
{
	struct arguments arguments = parse_arguments(argc, argv);
	struct config config;
	char error[512];
	int exit_code;

	if (config_load(&config, arguments.config_path, error, sizeof(error))) {
		fprintf(stderr, "error: %s\n", error);
		return EXIT_USAGE;
	}
	exit_code = arguments.command == INIT ? command_init(&config)
					      : command_status(&config, arguments.as_json);
	config_fini(&config);
	if (fflush(stdout) || ferror(stdout)) {
		perror("error: cannot write the output");
		return EXIT_FAILURE;
	}
	return exit_code;
}
