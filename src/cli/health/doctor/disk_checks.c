// SPDX-License-Identifier: Apache-2.0
/* Judges what the probes have found on each volume's device. */
#include "cli/fields.h"
#include "cli/health/doctor/exam.h"
#include "etcd/schema.h"

static size_t count_live_nodes(const struct exam *exam)
{
	json_t *members = json_object_get(json_object_get(exam->status, "etcd"), "members"),
	       *member;
	size_t count = 0, i;

	json_array_foreach(members, i, member)
		count += field_is(member, "state", "live");
	return count;
}

static bool check_table(struct exam *exam, const json_t *disk)
{
	const char *source = field_text(disk, "source"), *table = field_text(disk, "table");
	const char *prefix = arena_printf(exam->arena, "%s:", exam->config->cluster);
	const char *fix =
		arena_printf(exam->arena,
			     "if it is meant for this cluster, unmount it on every machine "
			     "and run \"tunegfs2 -o locktable=%sNAME\" on it",
			     prefix);

	if (!field_is(disk, "protocol", "lock_dlm"))
		exam_warn(
			exam,
			"to share it, unmount it and run \"tunegfs2 -o lockproto=lock_dlm\" on it",
			"%s uses %s and not etlm, so a mount on a second machine would destroy it",
			source, field_text(disk, "protocol"));
	else if (strncmp(table, prefix, strlen(prefix)) != 0)
		exam_fail(exam, fix, "%s has the lock table \"%s\", and this cluster is \"%s\"",
			  source, table, exam->config->cluster);
	else if (!schema_name_valid(table + strlen(prefix)))
		exam_fail(
			exam, fix,
			"%s has the lock table \"%s\", and a volume's name may have only letters, "
			"digits, '.', '-' and '_'",
			source, table);
	else
		return true;
	return false;
}

static void check_journals(struct exam *exam, const json_t *disk)
{
	const char *source = field_text(disk, "source"), *table = field_text(disk, "table");
	json_int_t journals = field_number(disk, "journals");
	json_int_t nodes = (json_int_t)count_live_nodes(exam);

	if (!journals)
		exam_warn(exam, "count them with \"gfs2_edit -p jindex\"; each node needs one",
			  "%s (%s) has journals that etlm cannot count", source, table);
	else if (journals < nodes)
		exam_warn(exam,
			  arena_printf(exam->arena,
				       "if all are to mount it, run \"gfs2_jadd -j %lld\" on its "
				       "mount point",
				       nodes - journals),
			  "%s (%s) has journals for %lld of the %lld live nodes", source, table,
			  journals, nodes);
	else
		exam_pass(exam, "%s is %s, with %lld %s", source, table, journals,
			  journals == 1 ? "journal" : "journals");
}

static void check_reservations(struct exam *exam, const json_t *disk)
{
	const json_t *supported = json_object_get(disk, "reservations");
	const char *source = field_text(disk, "source"),
		   *error = field_text(disk, "reservation_error");

	if (json_is_true(supported))
		exam_pass(exam, "%s has persistent reservations", source);
	else if (!supported)
		exam_fail(exam, "run this as root; if you have, repair the path to the disk",
			  "the reservations of %s cannot be read: %s", source,
			  *error ? error : "no answer in time");
	else
		(exam->config->fence.method_count > 1 ? exam_warn : exam_fail)(
			exam, "use a disk that has them, or only other [fence] methods",
			"%s has no persistent reservations", source);
}

void check_disks(struct exam *exam)
{
	json_t *disk;
	size_t i;

	json_array_foreach(exam->disks, i, disk) {
		const char *source = field_text(disk, "source"), *error = field_text(disk, "error");

		if (*error) {
			exam_fail(
				exam,
				"run this as root; if you have, attach the disk or mend /etc/fstab",
				"%s cannot be read: %s", source, error);
		} else if (!json_object_get(disk, "table")) {
			exam_fail(exam,
				  "repair the path to the disk; \"dmesg\" may say what is wrong",
				  "%s does not answer in time", source);
		} else if (check_table(exam, disk)) {
			check_journals(exam, disk);
			if (config_fences_by(exam->config, FENCE_BY_RESERVATION))
				check_reservations(exam, disk);
		}
	}
}
