// SPDX-License-Identifier: Apache-2.0
#include "cli/health/report.h"

#include "cli/fields.h"
#include "tool/print.h"

static void write_yes_no(FILE *cell, const json_t *value)
{
	fputs(json_is_true(value) ? "yes" : "no", cell);
}

static void write_latency(FILE *cell, const json_t *us)
{
	if (json_is_integer(us))
		fprintf(cell, "%.1f ms", (double)json_integer_value(us) / 1000);
	else
		fputs("-", cell);
}

static void write_size(FILE *cell, const json_t *bytes)
{
	if (json_is_integer(bytes))
		fprintf(cell, "%.1f MiB", (double)json_integer_value(bytes) / (1 << 20));
	else
		fputs("-", cell);
}

static void write_blockers(FILE *cell, const json_t *blockers)
{
	json_t *blocker;
	size_t i;

	if (!json_array_size(blockers))
		fputs("-", cell);
	json_array_foreach(blockers, i, blocker)
		fprintf(cell, "%s%s %ss %s", i ? ", " : "", field_text(blocker, "node"),
			field_text(blocker, "by"), field_text(blocker, "mode"));
}

static void print_unlisted(json_int_t count, const json_t *listed, const char *what)
{
	json_int_t unlisted = count - (json_int_t)json_array_size(listed);

	if (unlisted)
		print_line("%s not shown: %lld", what, unlisted);
}

static void print_verdict(const json_t *report)
{
	json_t *problem, *warning;
	size_t i;

	print_line("Status: %s",
		   json_is_true(json_object_get(report, "ready")) ? "ready" : "NOT READY");
	json_array_foreach(json_object_get(report, "problems"), i, problem)
		print_line("PROBLEM: %s", json_string_value(problem));
	json_array_foreach(json_object_get(report, "warnings"), i, warning)
		print_line("WARNING: %s", json_string_value(warning));
}

static void print_recoveries(const json_t *daemon)
{
	print_table(json_object_get(daemon, "recoveries"),
		    COLUMNS({ "RECOVERING", "node", NULL }, { "VOLUME", "volume", NULL },
			    { "STATE", "state", NULL }, { "FOR", "age_ms", print_seconds }));
}

static void print_daemon(const json_t *daemon)
{
	bool registered = json_is_true(json_object_get(daemon, "registered"));

	print_line("Node %s: etlmd %s, %s, etcd %s, commits %lld", field_text(daemon, "node"),
		   field_text(daemon, "version"), registered ? "registered" : "not registered",
		   field_text(daemon, "endpoint"), field_number(daemon, "commits"));
	print_table(json_object_get(daemon, "volumes"),
		    COLUMNS({ "VOLUME", "name", NULL }, { "STATE", "state", NULL },
			    { "SLOT", "slot", NULL }, { "GENERATION", "generation", NULL }));
	print_recoveries(daemon);
}

static void print_waits(const json_t *volume)
{
	const json_t *waiting = json_object_get(volume, "waiting");

	print_table(waiting, COLUMNS({ "LOCK", "lock", NULL }, { "WAITER", "node", NULL },
				     { "HOLDS", "held", NULL }, { "WANTS", "wanted", NULL },
				     { "TRY", "try", write_yes_no },
				     { "BLOCKED BY", "blockers", write_blockers }));
	print_unlisted(field_number(volume, "waits"), waiting, "Waits");
}

static void print_unreadable(const json_t *etcd)
{
	const json_t *unreadable = json_object_get(etcd, "unreadable");

	print_table(unreadable,
		    COLUMNS({ "UNREADABLE KEY", "key", NULL }, { "VALUE", "value", NULL }));
	print_unlisted(field_number(etcd, "unreadable_count"), unreadable, "Unreadable keys");
}

static void print_volume(const json_t *volume)
{
	char counts[64] = "";

	if (json_is_integer(json_object_get(volume, "holds")))
		snprintf(counts, sizeof(counts), ", claims %lld, holds %lld",
			 field_number(volume, "claims"), field_number(volume, "holds"));
	print_line("Volume %s: generation %lld%s, waits %lld", field_text(volume, "name"),
		   field_number(volume, "generation"), counts, field_number(volume, "waits"));
	print_table(json_object_get(volume, "slots"),
		    COLUMNS({ "SLOT", "slot", NULL }, { "JOURNAL", "journal", NULL },
			    { "NODE", "node", NULL }, { "STATE", "state", NULL },
			    { "FAILED", "failed", write_yes_no }));
	print_waits(volume);
}

static void print_cluster(const json_t *etcd)
{
	json_t *volume;
	size_t i;

	print_line("Cluster %s: UUID %s, schema version %lld, read from %s",
		   field_text(etcd, "cluster"), field_text(etcd, "uuid"),
		   field_number(etcd, "schema_version"), field_text(etcd, "endpoint"));
	print_table(json_object_get(etcd, "members"),
		    COLUMNS({ "MEMBER", "node", NULL }, { "STATE", "state", NULL },
			    { "VERSION", "version", NULL }, { "BOOT", "boot", NULL }));
	json_array_foreach(json_object_get(etcd, "volumes"), i, volume) {
		putchar('\n');
		print_volume(volume);
	}
	print_unreadable(etcd);
}

static double mib_of(const json_t *object, const char *field)
{
	return (double)field_number(object, field) / (1 << 20);
}

static void print_mounts(const json_t *mounts)
{
	json_t *rows = json_array(), *mount;
	size_t i;

	json_array_foreach(mounts, i, mount) {
		json_t *row = json_object();

		json_object_update(row,
				   json_object_get(json_object_get(mount, "daemon"), "etlmfs"));
		json_object_update(row, mount);
		json_array_append_new(rows, row);
	}
	print_table(rows, COLUMNS({ "MOUNT POINT", "mount_point", NULL }, { "NODE", "node", NULL },
				  { "PID", "pid", NULL }, { "LOCKS", "locks", NULL },
				  { "WAITING", "waiting", NULL },
				  { "UNPUBLISHED", "dirty_bytes", write_size }));
	json_decref(rows);
	json_array_foreach(mounts, i, mount)
		print_recoveries(json_object_get(mount, "daemon"));
}

static void print_members_with_sessions(const json_t *etcd)
{
	json_t *rows = json_deep_copy(json_object_get(etcd, "members")), *row, *session;
	size_t i, j;

	json_array_foreach(rows, i, row)
		json_array_foreach(json_object_get(etcd, "sessions"), j, session)
			if (field_is(row, "state", "live") &&
			    field_is(session, "node", field_text(row, "node")))
				json_object_update(row, session);
	print_table(rows, COLUMNS({ "MEMBER", "node", NULL }, { "STATE", "state", NULL },
				  { "SESSION", "lease", NULL }, { "VERSION", "version", NULL },
				  { "BOOT", "boot", NULL }));
	json_decref(rows);
}

static void print_etlmfs(const json_t *volume)
{
	const json_t *etcd = json_object_get(volume, "etcd"),
		     *space = json_object_get(etcd, "space");

	if (json_is_object(space))
		print_line("etlmfs volume %s: %.1f MiB, used %.1f, free %.1f, set aside %.1f; "
			   "arenas %lld",
			   field_text(volume, "name"), mib_of(space, "size_bytes"),
			   mib_of(space, "used_bytes"), mib_of(space, "free_bytes"),
			   mib_of(space, "set_aside_bytes"), field_number(space, "arenas"));
	else
		print_line("etlmfs volume %s", field_text(volume, "name"));
	print_mounts(json_object_get(volume, "mounts"));
	print_members_with_sessions(etcd);
	print_table(json_object_get(space, "owners"),
		    COLUMNS({ "ARENAS OF", "node", NULL }, { "STATE", "state", NULL },
			    { "COUNT", "arenas", NULL }, { "FREE", "free_bytes", write_size },
			    { "BOOT", "boot", NULL }));
	print_waits(json_array_get(json_object_get(etcd, "volumes"), 0));
	print_unreadable(etcd);
}

void report_print(const json_t *report)
{
	const json_t *daemon = json_object_get(report, "daemon");
	const json_t *etcd = json_object_get(report, "etcd");
	json_t *volume;
	size_t i;

	print_verdict(report);
	if (json_is_object(daemon)) {
		putchar('\n');
		print_daemon(daemon);
	}
	if (json_is_object(etcd)) {
		putchar('\n');
		print_cluster(etcd);
	}
	json_array_foreach(json_object_get(report, "etlmfs"), i, volume) {
		putchar('\n');
		print_etlmfs(volume);
	}
	print_table(json_object_get(report, "etcd_members"),
		    COLUMNS({ "ETCD MEMBER", "endpoint", NULL },
			    { "REACHABLE", "reachable", write_yes_no }, { "ROLE", "role", NULL },
			    { "VERSION", "version", NULL },
			    { "LATENCY", "latency_us", write_latency },
			    { "SIZE", "size_bytes", write_size },
			    { "IN USE", "used_bytes", write_size },
			    { "QUOTA", "quota_bytes", write_size }));
}
