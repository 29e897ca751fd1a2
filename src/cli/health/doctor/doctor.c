// SPDX-License-Identifier: Apache-2.0
/* etlm doctor: gathers side by side all that can be slow, and then judges it. */
#include <stdlib.h>

#include "cli/fields.h"
#include "cli/health/doctor/disk_probe.h"
#include "cli/health/doctor/exam.h"
#include "cli/health/overview.h"
#include "tool/print.h"

static int count_level(const json_t *findings, const char *level)
{
	json_t *finding;
	int count = 0;
	size_t i;

	json_array_foreach(findings, i, finding)
		count += field_is(finding, "level", level);
	return count;
}

static const char *label_of(const json_t *finding)
{
	if (field_is(finding, "level", "ok"))
		return "ok";
	return field_is(finding, "level", "error") ? "ERROR" : "WARNING";
}

static void print_result(const json_t *result)
{
	json_t *finding;
	size_t i;

	json_array_foreach(json_object_get(result, "findings"), i, finding) {
		print_line("%-7s  %-12s  %s", label_of(finding), field_text(finding, "check"),
			   field_text(finding, "finding"));
		if (*field_text(finding, "fix"))
			print_line("%21s  %s", "fix:", field_text(finding, "fix"));
	}
	putchar('\n');
	print_line("Errors: %lld, warnings: %lld", field_number(result, "errors"),
		   field_number(result, "warnings"));
}

static int doctor_run(struct invocation *invocation)
{
	struct disk_probes probes = { 0 };
	json_t *status, *disks, *findings;
	struct overview overview;
	const char *failure = overview_start(&overview, invocation, NULL, SURVEY_OUTLINE);
	int errors;

	if (failure)
		return invocation_fail(invocation, "%s", failure);
	disk_probes_start(&probes, "");
	status = overview_finish(&overview);
	disks = disk_probes_finish(&probes, overview.deadline_ms);

	findings = json_array();
	exam_run(&(struct exam){ .arena = invocation->arena,
				 .config = overview.config,
				 .root = "",
				 .only_etlmfs = overview.domains.first->is_etlmfs,
				 .status = status,
				 .disks = disks,
				 .findings = findings });
	json_decref(status);
	json_decref(disks);
	errors = count_level(findings, "error");
	invocation_print(invocation,
			 json_pack("{si si so}", "errors", errors, "warnings",
				   count_level(findings, "warning"), "findings", findings),
			 print_result);
	return errors ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "check this node's set-up, and say how to fix what is wrong",
	.options = OPTIONS(OVERVIEW_TIMEOUT_OPTION),
	.details = "Checks the module, the kernel, each GFS2 volume that is mounted or in "
		   "/etc/fstab,\n"
		   "fencing, etcd, certificates and timeouts. It changes nothing. Run it as root.\n"
		   "On a machine that has etlmfs and no etlmd, it leaves out what GFS2 needs.\n"
		   "\nExamples:\n  etlm doctor\n"
		   "  etlm doctor --json | jq '.findings[] | select(.fix)'\n"
		   "\nExit codes:\n  0  no error, though there may be warnings\n  1  at least one "
		   "error\n",
	.run = doctor_run,
};
