// SPDX-License-Identifier: Apache-2.0
/* etlm: options, and the choice of command. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "config/values.h"
#include "etcd/schema.h"

#define EXIT_USAGE 2

#define DEFAULT_INTERVAL_S 5
#define MAX_SECONDS 86400
#define DEFAULT_BUFFER_KIB 4096
#define MIN_BUFFER_KIB 4
#define MAX_BUFFER_KIB 1048576

static const char usage[] =
	"usage: etlm [--config FILE] COMMAND\n"
	"\n"
	"Commands:\n"
	"  init                found the cluster in etcd; running it again changes nothing\n"
	"  status [--json]     show this node, the members, the volumes and why anything waits\n"
	"  fence confirm NODE  declare that NODE is powered off, so that the others recover it\n"
	"  trace [--json]      show where this node's lock requests spend their time\n"
	"\n"
	"Confirm only what you have seen. If NODE is merely cut off or paused, it goes on writing\n"
	"under locks that others now hold, which destroys the file system on each of its volumes.\n"
	"\n"
	"Options:\n"
	"  -c, --config FILE  default: " CONFIG_DEFAULT_PATH "\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"Options of trace:\n"
	"  --interval SECONDS  report this often; default: 5, or once if there is a duration\n"
	"  --duration SECONDS  stop after this long; default: at Ctrl-C\n"
	"  --buffer KIB        room for events that are yet to be read; default: 4096\n"
	"\n"
	"Exit codes:\n"
	"  0  the cluster exists (init), all is ready (status), it is recorded (fence confirm),\n"
	"     or the trace ran to its end\n"
	"  1  not so, and the output says why\n"
	"  2  a mistake in the command line or the configuration\n";

struct arguments {
	const char *config_path;
	enum { INIT, STATUS, FENCE_CONFIRM, TRACE } command;
	const char *node;
	bool as_json;
	struct trace_options trace;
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

static unsigned parse_number(const char *option, char *word, unsigned min, unsigned max)
{
	unsigned number;
	char what[80];

	if (value_read_number(word, min, max, &number))
		return number;
	snprintf(what, sizeof(what), "%s takes a whole number from %u to %u, not", option, min,
		 max);
	refuse(what, word);
}

static void parse_options(int argc, char **argv, struct arguments *arguments)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "json", no_argument, NULL, 'j' },
		{ "interval", required_argument, NULL, 'i' },
		{ "duration", required_argument, NULL, 'd' },
		{ "buffer", required_argument, NULL, 'b' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	struct trace_options *trace = &arguments->trace;

	for (int option; (option = getopt_long(argc, argv, "c:hV", options, NULL)) != -1;) {
		switch (option) {
		case 'c':
			arguments->config_path = optarg;
			break;
		case 'j':
			arguments->as_json = true;
			break;
		case 'i':
			trace->interval_s = parse_number("--interval", optarg, 1, MAX_SECONDS);
			break;
		case 'd':
			trace->duration_s = parse_number("--duration", optarg, 1, MAX_SECONDS);
			break;
		case 'b':
			trace->buffer_kib =
				parse_number("--buffer", optarg, MIN_BUFFER_KIB, MAX_BUFFER_KIB);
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

static void settle_trace_options(struct arguments *arguments, char *command)
{
	struct trace_options *trace = &arguments->trace;

	if (arguments->command != TRACE &&
	    (trace->interval_s || trace->duration_s || trace->buffer_kib))
		refuse("the options of trace do not apply to", command);
	if (!trace->interval_s && !trace->duration_s)
		trace->interval_s = DEFAULT_INTERVAL_S;
	if (!trace->buffer_kib)
		trace->buffer_kib = DEFAULT_BUFFER_KIB;
	trace->as_json = arguments->as_json;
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
	} else if (strcmp(argv[optind], "trace") == 0) {
		arguments.command = TRACE;
	} else if (strcmp(argv[optind], "fence") == 0) {
		arguments.command = FENCE_CONFIRM;
		arguments.node = parse_fence_confirm(&argv[optind + 1]);
		word_count = 3;
	} else {
		refuse("unknown command", argv[optind]);
	}
	if (optind + word_count < argc)
		refuse("unexpected argument", argv[optind + word_count]);
	if (arguments.as_json && arguments.command != STATUS && arguments.command != TRACE)
		refuse("--json does not apply to", argv[optind]);
	settle_trace_options(&arguments, argv[optind]);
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
	else if (arguments.command == TRACE)
		exit_code = command_trace(&config, &arguments.trace);
	else
		exit_code = command_fence_confirm(&config, arguments.node);
	config_fini(&config);
	if (fflush(stdout) || ferror(stdout)) {
		perror("error: cannot write the output");
		return EXIT_FAILURE;
	}
	return exit_code;
}
