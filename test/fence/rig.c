// SPDX-License-Identifier: Apache-2.0
#include "fence/rig.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/must.h"
#include "fence/dog.h"
#include "fence/target.h"
#include "support/suite.h"

static struct machine machines[2];
struct machine *const a = &machines[0], *const b = &machines[1];

static char folder[] = "/tmp/etlm-fence-XXXXXX";
static uv_loop_t loop;
static struct fence_job outcome;
static bool finished;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void make_folders(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(PATH("%.*s", (int)(slash - path), path), 0700);
}

void put_file(const char *path, const char *text)
{
	make_folders(path);
	ck_assert_int_eq(file_write(path, text), 0);
}

static char *device_folder(const struct machine *machine, const char *device, char path[PATH_MAX])
{
	path_format(path, "%s/block/%s", machine->root, device);
	for (char *mark; (mark = strchr(path, '?'));)
		*mark = machine->letter;
	make_folders(PATH("%s/", path));
	return path;
}

static void make_link(const char *path, const char *destination)
{
	make_folders(path);
	unlink(path);
	ck_assert_int_eq(symlink(destination, path), 0);
}

void stack(struct machine *machine, const char *upper, const char *lower)
{
	char above[PATH_MAX], below[PATH_MAX];

	device_folder(machine, upper, above);
	device_folder(machine, lower, below);
	make_link(PATH("%s/slaves%s", above, strrchr(below, '/')), below);
}

void mount_on(struct machine *machine, const char *volume, const char *device)
{
	char path[PATH_MAX];

	make_link(PATH("%s/fs/gfs2/c:%s/device", machine->root, volume),
		  device_folder(machine, device, path));
}

void unmount(struct machine *machine, const char *volume)
{
	remove_tree(PATH("%s/fs/gfs2/c:%s", machine->root, volume));
}

static void keep_outcome(void *arg, const struct fence_job *job)
{
	(void)arg;
	ck_assert(!finished);
	outcome = *job;
	finished = true;
}

void start_daemon(struct machine *machine)
{
	machine->fencer = fencer_open_on(&machine->host, &loop, &machine->config, &machine->self);
	machine->fencer->done = keep_outcome;
}

void stop_daemon(struct machine *machine)
{
	finished = false;
	if (machine->fencer)
		machine->fencer->close(machine->fencer);
	machine->fencer = NULL;
	uv_run(&loop, UV_RUN_NOWAIT);
	ck_assert(!finished);
}

void boot(struct machine *machine, const char *settings)
{
	const char *path = PATH("%s/run/etlm.conf", machine->root);
	char error[512], *text;

	stop_daemon(machine);
	config_fini(&machine->config);
	remove_tree(PATH("%s/run", machine->root));
	ck_assert_int_gt(
		asprintf(&text,
			 "[cluster]\nname = c\n[etcd]\nendpoints = localhost\n[node]\nname = %c\n"
			 "[daemon]\nsocket = %s/run/etlmd.sock\n%s",
			 machine->letter, machine->root, settings),
		0);
	put_file(path, text);
	free(text);
	ck_assert_msg(!config_load(&machine->config, path, error, sizeof(error)), "%s", error);
	snprintf(machine->self.boot, UUID_TEXT_BYTES, "boot-%u", ++machine->boots);
	start_daemon(machine);
}

void start_job(struct machine *machine, struct fence_job job)
{
	if (!job.volume[0])
		job.volume[0] = 'v';
	snprintf(job.cluster_uuid, sizeof(job.cluster_uuid), "our-cluster");
	finished = false;
	machine->fencer->start(machine->fencer, &job);
}

struct fence_job run_job(struct machine *machine, struct fence_job job)
{
	start_job(machine, job);
	while (!finished)
		uv_run(&loop, UV_RUN_ONCE);
	if (job.kind == FENCE_ENROL && !outcome.error)
		machine->handle = outcome.handle;
	return outcome;
}

struct fence_job enrol(struct machine *machine)
{
	return run_job(machine, (struct fence_job){ .kind = FENCE_ENROL });
}

struct fence_job resume(struct machine *machine)
{
	stop_daemon(machine);
	start_daemon(machine);
	return run_job(machine, (struct fence_job){ .kind = FENCE_ENROL, .resumed = true });
}

struct fence_job retire(struct machine *machine)
{
	return run_job(machine, (struct fence_job){ .kind = FENCE_RETIRE });
}

struct fence_job try_cut_off(struct machine *machine, const struct machine *victim, unsigned tries)
{
	return run_job(machine, (struct fence_job){ .kind = FENCE_CUT_OFF,
						    .tries = tries,
						    .victim = victim->self,
						    .handle = victim->handle });
}

struct fence_job cut_off(struct machine *machine, const struct machine *victim)
{
	struct fence_job job = try_cut_off(machine, victim, 0);

	while (job.has_more)
		job = try_cut_off(machine, victim, job.tries + 1);
	return job;
}

void expect_success(struct fence_job job)
{
	ck_assert_msg(!job.error, "failed: %s", job.detail);
}

void expect_failure(struct fence_job job, const char *detail_part)
{
	ck_assert_msg(job.error > 0 && strstr(job.detail, detail_part), "error %d: %s", job.error,
		      job.detail);
	ck_assert_int_eq(job.proof, PROOF_NONE);
}

void expect_proof(struct fence_job job, enum fence_proof proof)
{
	expect_success(job);
	ck_assert_int_eq(job.proof, proof);
}

static void setup(void)
{
	ck_assert_ptr_nonnull(mkdtemp(folder));
	ck_assert_int_eq(uv_loop_init(&loop), 0);
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		struct machine *machine = &machines[i];

		machine->letter = machine->self.node.text[0] = (char)('a' + i);
		snprintf(machine->root, sizeof(machine->root), "%s/%c", folder, machine->letter);
		snprintf(machine->mountinfo, sizeof(machine->mountinfo), "%s/%c/mountinfo", folder,
			 machine->letter);
		machine->host = (struct fence_host){ machine->root, &target_io, &dog_io,
						     .mountinfo = machine->mountinfo };
		mount_on(machine, "v", "sd?00");
	}
}

static void teardown(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		stop_daemon(&machines[i]);
		config_fini(&machines[i].config);
	}
	ck_assert_int_eq(uv_loop_close(&loop), 0);
	remove_tree(folder);
}

TCase *rig_case(const char *name)
{
	TCase *tcase = tcase_create(name);

	tcase_add_checked_fixture(tcase, setup, teardown);
	tcase_set_timeout(tcase, 30);
	return tcase;
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("fence");

	suite_add_tcase(suite, report_cases());
	suite_add_tcase(suite, reservation_cases());
	suite_add_tcase(suite, agent_cases());
	suite_add_tcase(suite, watchdog_cases());
	suite_add_tcase(suite, drill_cases());
	suite_add_tcase(suite, process_cases());
	suite_add_tcase(suite, host_cases());
	return suite;
}
