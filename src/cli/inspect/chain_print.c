// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/chain_print.h"

#include <linux/gfs2_ondisk.h>
#include <stdlib.h>

#include "base/must.h"
#include "cli/fields.h"
#include "cli/inspect/wording.h"
#include "inspect/lock_id.h"
#include "tool/print.h"

struct printer {
	const json_t *locks;
	bool *printed;
};

static void print_time(const char *before, const json_t *object, const char *field,
		       const char *after)
{
	const json_t *ms = json_object_get(object, field);

	if (!json_is_integer(ms))
		return;
	fputs(before, stdout);
	write_duration(stdout, ms);
	fputs(after, stdout);
}

/* @id is "VOLUME/TYPE/NUMBER". */
static void print_lock_name(const char *id, const char *path)
{
	static const char *const types[ETLM_TYPES] = {
		[ETLM_NONDISK] = "nondisk lock",
		[ETLM_INODE] = "inode",
		[ETLM_RGRP] = "resource group",
		[ETLM_META] = "meta lock",
		[ETLM_IOPEN] = "the iopen lock of inode",
		[ETLM_FLOCK] = "the flock of inode",
		[ETLM_PLOCK] = "an fcntl lock on inode",
		[ETLM_QUOTA] = "quota lock",
		[ETLM_JOURNAL] = "journal",
	};
	static const char *const purposes[] = {
		[GFS2_MOUNT_LOCK] = "mount",	 [GFS2_LIVE_LOCK] = "live",
		[GFS2_FREEZE_LOCK] = "freeze",	 [GFS2_RENAME_LOCK] = "rename",
		[GFS2_CONTROL_LOCK] = "control", [GFS2_MOUNTED_LOCK] = "mounted",
	};
	int volume_length = (int)strcspn(id, "/");
	struct etlm_name name;

	ASSERT(lock_name_parse(id + volume_length + 1, &name));
	if (name.type == ETLM_NONDISK && name.number < ARRAY_SIZE(purposes))
		printf("the %s lock", purposes[name.number]);
	else
		printf("%s %llu", types[name.type], name.number);
	printf(" of %.*s", volume_length, id);
	if (*path)
		printf(" (%s)", path);
}

static void print_who(const json_t *party)
{
	const json_t *process = json_object_get(party, "process");

	fputs(field_text(party, "node"), stdout);
	if (field_is(process, "state", "ended"))
		printf(": process %lld, which has ended or closed the file,",
		       field_number(process, "pid"));
	else if (json_is_object(process))
		printf(": %s[%lld]", field_text(process, "name"), field_number(process, "pid"));
	if (field_number(process, "thread") != field_number(process, "pid"))
		printf(" thread %lld", field_number(process, "thread"));
}

static void print_wish(const json_t *party)
{
	const json_t *bytes = json_object_get(party, "bytes");

	printf(" %s", *field_text(party, "mode") ? field_text(party, "mode") : "it");
	if (json_is_object(bytes)) {
		fputs(" on bytes ", stdout);
		write_bytes(stdout, bytes);
	}
	if (*field_text(party, "function"))
		printf(" in %s", field_text(party, "function"));
}

static void print_origin(const json_t *origin)
{
	const char *name = field_text(json_object_get(origin, "process"), "name");

	if (*name)
		printf(" for %s[%lld]", name, field_number(origin, "pid"));
	else if (field_number(origin, "pid"))
		printf(" for process %lld", field_number(origin, "pid"));
}

static void print_waiter(const json_t *waiter, int indent)
{
	const json_t *origin = json_object_get(waiter, "origin");

	printf("%*s", indent, "");
	print_who(waiter);
	fputs(" wants", stdout);
	print_wish(waiter);
	print_origin(origin);
	print_time(", and has waited ", origin, "age_ms", "");
	print_time(", and has waited ", json_object_get(waiter, "process"), "idle_ms", "");
	putchar('\n');
}

static void print_process(const json_t *process, int indent)
{
	if (!*field_text(process, "name"))
		return;
	printf("%*suid %lld", indent, "", field_number(process, "uid"));
	print_time(", started ", process, "age_ms", " ago");
	printf(", state %s", field_text(process, "state"));
	if (*field_text(process, "asleep_in"))
		printf(" in %s", field_text(process, "asleep_in"));
	if (!field_is(process, "state", "R"))
		print_time(" for ", process, "idle_ms", "");
	putchar('\n');
}

static void print_lock(struct printer *printer, size_t index, int indent);

static void print_awaited(struct printer *printer, const char *id, int indent)
{
	json_t *lock;
	size_t i;

	printf("%*sit waits for ", indent, "");
	json_array_foreach(printer->locks, i, lock) {
		if (!field_is(lock, "id", id))
			continue;
		if (printer->printed[i]) {
			print_lock_name(id, field_text(lock, "path"));
			puts(", shown above");
		} else {
			print_lock(printer, i, indent);
		}
		return;
	}
	print_lock_name(id, "");
	puts(", which is left out");
}

static void print_holder(struct printer *printer, const json_t *holder, int indent)
{
	printf("%*s", indent, "");
	print_who(holder);
	printf(" %ss", field_text(holder, "by"));
	print_wish(holder);
	print_time(", first wanted ", json_object_get(holder, "origin"), "age_ms", " ago");
	print_origin(json_object_get(holder, "origin"));
	print_time(", and was asked to let go ", holder, "asked_ms", " ago");
	putchar('\n');
	print_process(json_object_get(holder, "process"), indent + 2);
	if (*field_text(holder, "note"))
		printf("%*s%s\n", indent + 2, "", field_text(holder, "note"));
	if (*field_text(holder, "waits_for"))
		print_awaited(printer, field_text(holder, "waits_for"), indent + 2);
}

/* Goes on from the middle of a line. */
static void print_lock(struct printer *printer, size_t index, int indent)
{
	const json_t *lock = json_array_get(printer->locks, index);
	json_t *party;
	size_t i;

	printer->printed[index] = true;
	print_lock_name(field_text(lock, "id"), field_text(lock, "path"));
	putchar('\n');
	indent += 2;
	json_array_foreach(json_object_get(lock, "waiters"), i, party)
		print_waiter(party, indent);
	if (field_number(lock, "more_waiters"))
		printf("%*sand %lld more want it\n", indent, "",
		       field_number(lock, "more_waiters"));
	json_array_foreach(json_object_get(lock, "holders"), i, party)
		print_holder(printer, party, indent);
	if (field_number(lock, "more_holders"))
		printf("%*sand %lld more hold it\n", indent, "",
		       field_number(lock, "more_holders"));
	if (*field_text(lock, "note"))
		printf("%*s%s\n", indent, "", field_text(lock, "note"));
}

static void print_cycle(const json_t *cycle)
{
	json_t *step;
	size_t i;

	puts(json_is_true(json_object_get(cycle, "certain"))
		     ? "\nDEADLOCK: it lasts until one of these gives up"
		     : "\nCYCLE: a deadlock, unless it is passing or another thread lets go");
	json_array_foreach(json_object_get(cycle, "steps"), i, step) {
		fputs("  ", stdout);
		print_who(step);
		fputs(" holds ", stdout);
		print_lock_name(field_text(step, "holds"), "");
		fputs(" and waits for ", stdout);
		print_lock_name(field_text(step, "waits_for"), "");
		putchar('\n');
	}
}

static void print_verdict(const json_t *report)
{
	const char *subject = field_text(report, "subject");
	bool sure = !json_array_size(json_object_get(report, "problems"));

	if (json_is_true(json_object_get(report, "waiting")))
		fputs(*subject ? "Something waits for " : "Something waits", stdout);
	else if (*subject)
		fputs(sure ? "Nothing waits for " : "Nothing is known to wait for ", stdout);
	else
		print_time(sure ? "Nothing has waited " : "Nothing is known to have waited ",
			   report, "long_ms", " or more");
	puts(subject);
}

void chain_print(const json_t *report)
{
	struct printer printer = { .locks = json_object_get(report, "locks") };
	json_t *item;
	size_t i;

	printer.printed = must_calloc(json_array_size(printer.locks) + 1, sizeof(bool));
	print_verdict(report);
	json_array_foreach(json_object_get(report, "problems"), i, item)
		print_line("PROBLEM: %s", json_string_value(item));
	json_array_foreach(json_object_get(report, "cycles"), i, item)
		print_cycle(item);
	for (i = 0; i < json_array_size(printer.locks); i++) {
		if (printer.printed[i])
			continue;
		fputs("\nLock: ", stdout);
		print_lock(&printer, i, 0);
	}
	free(printer.printed);
	if (field_number(report, "more_locks"))
		printf("\nOther locks with long waits: %lld%s\n",
		       field_number(report, "more_locks"),
		       *field_text(report, "subject") ? "; \"etlm why\" alone shows them" : "");
}
