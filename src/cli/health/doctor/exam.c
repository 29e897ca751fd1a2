// SPDX-License-Identifier: Apache-2.0
#include "cli/health/doctor/exam.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "base/must.h"

#define FINDING_BYTES 2048

__attribute__((format(printf, 4, 0))) static void
exam_add(struct exam *exam, const char *level, const char *fix, const char *format, va_list args)
{
	char finding[FINDING_BYTES], *cure = fix ? arena_printf(exam->arena, "%s", fix) : NULL;

	vsnprintf(finding, sizeof(finding), format, args);
	log_make_printable(finding);
	if (cure)
		log_make_printable(cure);
	json_array_append_new(exam->findings,
			      json_pack("{ss ss ss ss?}", "check", exam->check, "level", level,
					"finding", finding, "fix", cure));
}

void exam_pass(struct exam *exam, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	exam_add(exam, "ok", NULL, format, args);
	va_end(args);
}

void exam_warn(struct exam *exam, const char *fix, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	exam_add(exam, "warning", fix, format, args);
	va_end(args);
}

void exam_fail(struct exam *exam, const char *fix, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	exam_add(exam, "error", fix, format, args);
	va_end(args);
}

void exam_run(struct exam *exam)
{
	static const struct {
		const char *name;
		void (*run)(struct exam *exam);
		const char *if_silent; /* or NULL */
		bool for_gfs2;
	} checks[] = {
		{ "module", check_module, NULL, true },
		{ "kernel", check_kernel, NULL, true },
		{ "corosync", check_corosync, "no Corosync cluster of the same name is set up here",
		  true },
		{ "disk", check_disks, "no GFS2 volume is mounted or in /etc/fstab", true },
		{ "cluster", check_cluster, "this node is ready, and no recovery is under way",
		  false },
		{ "etlmfs", check_etlmfs, NULL, false },
		{ "fencing", check_fencing,
		  "nothing is amiss in the settings; \"etlm fence test NODE\" tries them", true },
		{ "etcd", check_etcd, NULL, false },
		{ "certificates", check_certificates, "none is in use", false },
		{ "timeouts", check_timeouts, "they fit each other and etcd's latency", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		size_t before = json_array_size(exam->findings);

		if (checks[i].for_gfs2 && exam->only_etlmfs)
			continue;
		exam->check = checks[i].name;
		checks[i].run(exam);
		if (json_array_size(exam->findings) == before && checks[i].if_silent)
			exam_pass(exam, "%s", checks[i].if_silent);
	}
}
