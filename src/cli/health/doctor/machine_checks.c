// SPDX-License-Identifier: Apache-2.0
/* Checks of the module, the kernel, and the other lock manager. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/must.h"
#include "cli/fields.h"
#include "cli/health/doctor/exam.h"
#include "etlm_link.h"
#include "fence/files.h"
#include "inspect/procfs.h"
#include "kernel/link.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
/* A variable's file begins with its attributes. */
#define EFI_ATTRIBUTE_BYTES 4
#define WITHDRAW_RULE "/lib/udev/rules.d/82-gfs2-withdraw.rules"
#define WORD_BYTES 128

static bool exists(const struct exam *exam, const char *path)
{
	return file_exists(PATH("%s%s", exam->root, path));
}

static const char *first_line(const struct exam *exam, const char *path)
{
	char *line = arena_alloc(exam->arena, WORD_BYTES);

	file_read(PATH("%s%s", exam->root, path), line, WORD_BYTES);
	return line;
}

static bool lacks(void *text, const char *line)
{
	return !strstr(line, text);
}

static bool file_has(const char *path, const char *text)
{
	return procfs_each_line(path, lacks, (char *)text) == -ECANCELED;
}

static bool wants_signed_modules(const struct exam *exam)
{
	FILE *variable = fopen(PATH("%s" SECURE_BOOT, exam->root), "re");
	unsigned char bytes[EFI_ATTRIBUTE_BYTES + 1] = { 0 };
	bool on =
		variable && fread(bytes, sizeof(bytes), 1, variable) && bytes[EFI_ATTRIBUTE_BYTES];

	if (variable)
		fclose(variable);
	return on ||
	       strcmp(first_line(exam, "/sys/module/module/parameters/sig_enforce"), "Y") == 0;
}

static void check_versions(struct exam *exam)
{
	const char *module = first_line(exam, MODULE_FOLDER "/version");
	const char *link = first_line(exam, MODULE_FOLDER "/parameters/link_version");
	const char *daemon = field_text(json_object_get(exam->status, "daemon"), "version");

	if (*link && strtol(link, NULL, 10) != ETLM_LINK_VERSION)
		exam_fail(
			exam, "drain this node and reboot it; until then, do not restart etlmd",
			"the loaded lock_etcd (%s) has link version %s and the installed programs "
			"have %d, so a new etlmd cannot attach",
			module, link, ETLM_LINK_VERSION);
	else if (*module && *daemon && strcmp(module, daemon) != 0)
		exam_warn(exam, "when it suits you, drain this node and reboot it",
			  "the loaded lock_etcd is %s and etlmd is %s; they work together", module,
			  daemon);
	else
		exam_pass(exam, "lock_etcd %s%sis loaded in DLM's place%s", module,
			  *module ? " " : "",
			  wants_signed_modules(exam) ? ", and Secure Boot accepts it" : "");
	if (*daemon && strcmp(daemon, ETLM_VERSION) != 0)
		exam_warn(exam, "run \"systemctl restart etlmd\"; mounts stay up",
			  "the running etlmd is %s, and " ETLM_VERSION " is installed", daemon);
}

static void check_loaded(struct exam *exam)
{
	if (exists(exam, MODULE_FOLDER))
		check_versions(exam);
	else if (exists(exam, "/sys/module/dlm"))
		exam_fail(
			exam,
			"unmount every GFS2 volume, stop dlm_controld, and run \"modprobe -r gfs2 "
			"dlm && modprobe lock_etcd\"",
			"the kernel's own dlm is loaded, and lock_etcd is not");
	else if (wants_signed_modules(exam))
		exam_fail(exam,
			  "if \"modprobe lock_etcd\" says that its key was rejected, run \"mokutil "
			  "--import /var/lib/dkms/mok.pub\", reboot and enrol that key",
			  "lock_etcd is not loaded, and Secure Boot lets only signed modules load");
	else
		exam_fail(exam, "run \"modprobe lock_etcd\"", "lock_etcd is not loaded");
}

static void check_built(struct exam *exam)
{
	const char *prefix = PATH("%s/lib/modules/", exam->root);
	glob_t lists = { 0 };

	glob(PATH("%s*/modules.dep", prefix), 0, NULL, &lists);
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		const char *list = lists.gl_pathv[i], *folder = list + strlen(prefix);
		const char *kernel = arena_copy(exam->arena, folder, strcspn(folder, "/"));

		if (!file_has(list, "/gfs2.ko"))
			continue;
		if (file_has(list, "/lock_etcd.ko"))
			exam_pass(exam, "lock_etcd is installed for kernel %s", kernel);
		else
			exam_warn(exam,
				  arena_printf(exam->arena,
					       "install linux-headers-%s, and run \"dkms "
					       "autoinstall -k %s\"",
					       kernel, kernel),
				  "lock_etcd is not installed for kernel %s, so a boot into that "
				  "mounts no volume",
				  kernel);
	}
	globfree(&lists);
}

void check_module(struct exam *exam)
{
	check_loaded(exam);
	check_built(exam);
}

void check_kernel(struct exam *exam)
{
	static const char *const tested[] = { "6.1.", "6.12." };
	const char *release = first_line(exam, "/proc/sys/kernel/osrelease");
	bool is_tested = false;

	for (size_t i = 0; i < ARRAY_SIZE(tested); i++)
		is_tested |= strncmp(release, tested[i], strlen(tested[i])) == 0;
	if (is_tested)
		exam_pass(exam, "%s is of a series that etlm is tested on", release);
	else
		exam_warn(exam, "boot a kernel of the 6.1 or the 6.12 series",
			  "etlm is not tested on %s", release);
	if (!exists(exam, "/sys/module/gfs2") &&
	    !file_has(PATH("%s/lib/modules/%s/modules.dep", exam->root, release), "/gfs2.ko"))
		exam_fail(exam,
			  "install and boot a kernel that has GFS2, such as linux-image-amd64",
			  "%s has no GFS2", release);
	if (!exists(exam, WITHDRAW_RULE))
		exam_warn(exam, "install gfs2-utils",
			  WITHDRAW_RULE " is missing, so a GFS2 that withdraws would hang");
}

static bool omits_cluster(void *cluster, const char *line)
{
	char name[WORD_BYTES];

	return sscanf(line, " cluster_name : %127s", name) != 1 || strcmp(name, cluster) != 0;
}

void check_corosync(struct exam *exam)
{
	if (procfs_each_line(PATH("%s/etc/corosync/corosync.conf", exam->root), omits_cluster,
			     (char *)exam->config->cluster) == -ECANCELED)
		exam_fail(
			exam,
			"give one of the two clusters another name, or remove that file from every "
			"machine that can reach the disks",
			"/etc/corosync/corosync.conf also names a cluster \"%s\"; a node on DLM "
			"could mount its volumes, and that would destroy them",
			exam->config->cluster);
}
