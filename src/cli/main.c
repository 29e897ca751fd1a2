// SPDX-License-Identifier: Apache-2.0
/* etlm: options, and the choice of command. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "etcd/schema.h"

#define EXIT_USAGE 2

static const char usage[] =
	"usage: etlm [--config FILE] COMMAND\n"
	"\n"
	"Commands:\n"
	"  init                found the cluster in etcd; running it again changes nothing\n"
	"  status [--json]     show this node, the members, the volumes and why anything waits\n"
	"  fence confirm NODE  declare that NODE is powered off, so that the others recover it\n"
	"\n"
	"Confirm only what you have seen. If NODE is merely cut off or paused, it goes on writing\n"
	"under locks that others now hold, which destroys the file system on each of its volumes.\n"
	"\n"
	"Options:\n"
	"  -c, --config FILE  default: " CONFIG_DEFAULT_PATH "\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"Exit codes:\n"
	"  0  the cluster exists (init), all is ready (status), or it is recorded (fence confirm)\n"
	"  1  not so, and the output says why\n"
	"  2  a mistake in the command line or the configuration\n";

struct arguments {
	const char *config_path;
	enum { INIT, STATUS, FENCE_CONFIRM } command;
	const char *node;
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

/* @words follow "fence", and end in a NULL. */
static const char *parse_fence_confirm(char **words)
{
	if (words[0] && strcmp(words[0], "confirm") != 0)
		refuse("unknown fence command", words[0]);
	if (!words[0] || !words[1]) {
		fputs("error: expected \"fence confirm NODE\"\n", stderr);
		exit_with_hint();
	}
	if (!schema_name_valid(words[1]))
		refuse("no node can be named", words[1]);
	return words[1];
}

/* Returns only if there is a command to run. */
static struct arguments parse_arguments(int argc, char **argv)
{
	struct arguments arguments = { .config_path = CONFIG_DEFAULT_PATH };
	int word_count = 1;

	parse_options(argc, argv, &arguments);
	if (optind == argc) {
		fputs(usage, stderr);
		exit(EXIT_USAGE);
	}
	if (strcmp(argv[optind], "status") == 0) {
		arguments.command = STATUS;
	} else if (strcmp(argv[optind], "init") == 0) {
		arguments.command = INIT;
	} else if (strcmp(argv[optind], "fence") == 0) {
		arguments.command = FENCE_CONFIRM;
		arguments.node = parse_fence_confirm(&argv[optind + 1]);
		word_count = 3;
	} else {
		refuse("unknown command", argv[optind]);
	}
	if (optind + word_count < argc)
		refuse("unexpected argument", argv[optind + word_count]);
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
	if (arguments.command == INIT)
		exit_code = command_init(&config);
	else if (arguments.command == STATUS)
		exit_code = command_status(&config, arguments.as_json);
	else
		exit_code = command_fence_confirm(&config, arguments.node);
	config_fini(&config);
	if (fflush(stdout) || ferror(stdout)) {
		perror("error: cannot write the output");
		return EXIT_FAILURE;
	}
	return exit_code;
}
