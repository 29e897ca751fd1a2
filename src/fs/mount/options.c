// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/options.h"

#include <errno.h>
#include <libmount.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/nearest.h"
#include "base/syntax.h"
#include "cluster/timeouts.h"
#include "etcd/schema.h"

#define DEFAULT_LEASE_S 10
#define MAX_LEASE_S 3600

static const char help[] =
	"usage: mount.etlmfs DEVICE MOUNTPOINT [-o OPTION,...]\n"
	"\n"
	"Mounts an etlmfs volume, and returns once it is mounted.\n"
	"\n"
	"Options, besides those of mount(8) such as ro, nosuid and _netdev:\n"
	"  config=FILE      instead of " CONFIG_DEFAULT_PATH "\n"
	"  node=NAME        instead of the configuration's\n"
	"  lease=SECONDS    of the membership; 10 by default. After twice that without\n"
	"                   etcd, the mount fences itself.\n"
	"  metrics=ADDRESS  serve Prometheus's metrics at this ADDRESS:PORT\n"
	"  log=FILE         append the log to it, instead of the journal\n"
	"  foreground       stay until the unmount, and log to standard error\n"
	"\n"
	"Exit codes:\n"
	"  0   mounted; in the foreground, unmounted with nothing lost\n"
	"  1   wrong usage or configuration\n"
	"  32  the mount failed; in the foreground also: written data was lost\n"
	"  77  in the foreground: the node has been fenced, or has fenced itself\n";

enum option_id { CONFIG, NODE, LEASE, METRICS, LOG, FOREGROUND, OPTIONS };

static const char *const option_names[OPTIONS] = { "config",  "node", "lease",
						   "metrics", "log",  "foreground" };

/* The process leaves its folder. A mount point whose mount is dead may not resolve. */
static const char *absolute(struct arena *arena, const char *path)
{
	char *found = realpath(path, NULL), *folder = get_current_dir_name();
	const char *result = found || *path == '/' || !folder
				     ? arena_printf(arena, "%s", found ? found : path)
				     : arena_printf(arena, "%s/%s", folder, path);

	free(found);
	free(folder);
	return result;
}

static const char *read_lease(struct mount_options *options, const char *value)
{
	char *end;
	unsigned long seconds = strtoul(value, &end, 10);

	options->lease_s = seconds;
	if (seconds >= LEASE_TTL_S && seconds <= MAX_LEASE_S && (!*end || !strcmp(end, "s")))
		return NULL;
	return arena_printf(options->arena, "is no number of seconds from %d to %d", LEASE_TTL_S,
			    MAX_LEASE_S);
}

/* Returns NULL, or the rest of a sentence that begins with the option. */
static const char *set_option(struct mount_options *options, enum option_id id, const char *value)
{
	if (id == FOREGROUND) {
		options->foreground = true;
		return value ? "takes no value" : NULL;
	}
	if (!value || !*value)
		return "needs a value";
	switch (id) {
	case CONFIG:
		options->config = absolute(options->arena, value);
		return NULL;
	case LOG:
		options->log = absolute(options->arena, value);
		return NULL;
	case NODE:
		options->node = value;
		return schema_name_valid(value) ? NULL
						: "needs 1 to 63 letters, digits, '.', '-' and '_'";
	case METRICS:
		return endpoint_parse_listen(options->arena, value, METRICS_PORT,
					     &options->metrics);
	default:
		return read_lease(options, value);
	}
}

static const char *take_option(struct mount_options *options, const char *name, const char *value,
			       bool sloppy)
{
	struct nearest nearest = { .typed = name };

	for (enum option_id id = 0; id < OPTIONS; id++) {
		if (strcmp(name, option_names[id]) == 0)
			return set_option(options, id, value);
		nearest_offer(&nearest, option_names[id]);
	}
	if (sloppy)
		return NULL;
	if (nearest.word)
		return arena_printf(options->arena, "is unknown; did you mean \"%s\"?",
				    nearest.word);
	return "is unknown; see mount.etlmfs(8)";
}

/* libmount knows which options are the kernel's, and which are for mount(8) and systemd. */
static void take_list(struct mount_options *options, const char *list, bool sloppy,
		      struct problem *problem)
{
	char *own = NULL, *name, *value;
	size_t name_size, value_size;

	if (mnt_optstr_get_flags(list, &options->flags, mnt_get_builtin_optmap(MNT_LINUX_MAP)) ||
	    mnt_split_optstr(list, NULL, NULL, &own, 0, 0))
		problem_set(problem, EINVAL, "cannot read the options \"%.64s\"", list);
	options->needs_network = !mnt_optstr_get_option(list, "_netdev", NULL, NULL);
	for (char *rest = own;
	     rest && !problem->error &&
	     !mnt_optstr_next_option(&rest, &name, &name_size, &value, &value_size);) {
		const char *whole =
			arena_copy(options->arena, name, name_size + (value ? 1 + value_size : 0));
		const char *fault =
			take_option(options, arena_copy(options->arena, name, name_size),
				    value ? whole + name_size + 1 : NULL, sloppy);

		if (fault)
			problem_set(problem, EINVAL, "the option \"%.80s\" %s", whole, fault);
	}
	free(own);
}

bool mount_options_parse(struct mount_options *options, int argc, char **argv,
			 struct problem *problem)
{
	static const struct option flags[] = { { "fake", .val = 'f' },
					       { "help", .val = 'h' },
					       { "no-mtab", .val = 'n' },
					       { "options", required_argument, .val = 'o' },
					       { "sloppy", .val = 's' },
					       { "types", required_argument, .val = 't' },
					       { "verbose", .val = 'v' },
					       { "version", .val = 'V' },
					       { 0 } };
	static const struct syntax syntax = { "mount.etlmfs", help, flags, EXIT_MOUNT_USAGE };
	const char *list = "defaults";
	bool sloppy = false;

	*options = (struct mount_options){ .arena = arena_new(),
					   .config = CONFIG_DEFAULT_PATH,
					   .lease_s = DEFAULT_LEASE_S };
	for (int letter; (letter = syntax_next(&syntax, argc, argv)) > 0;) {
		if (letter == 'o')
			list = arena_printf(options->arena, "%s,%s", list, optarg);
		options->fake |= letter == 'f';
		sloppy |= letter == 's';
	}
	if (argc - optind != 2)
		syntax_refuse(&syntax, "give a device and a mount point");
	options->device = absolute(options->arena, argv[optind]);
	options->mount_point = absolute(options->arena, argv[optind + 1]);
	take_list(options, list, sloppy, problem);
	return !problem->error;
}

void mount_options_fini(struct mount_options *options)
{
	arena_free(options->arena);
}
