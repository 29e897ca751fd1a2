// SPDX-License-Identifier: Apache-2.0
/* etlm doctor's checks on a machine that is a folder, and the command against a real etcd. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cases.h"
#include "cli/fields.h"
#include "cli/health/doctor/disk_probe.h"
#include "cli/health/doctor/exam.h"
#include "cli/peer.h"
#include "fence/files.h"

#define KERNEL "6.12.9-amd64"
#define GFS2_LINE "kernel/fs/gfs2/gfs2.ko.xz: kernel/lib/libcrc32c.ko\n"
#define MIB "1048576"
#define MEMBER(more) "{'endpoint':'e','reachable':true,'quota_bytes':104857600," more "}"
#define SOUND MEMBER("'latency_us':900,'size_bytes':" MIB)
#define MEMBERS(first) "{'etcd_members':[" first "," SOUND "," SOUND "]}"
#define SLOT(methods)                                                                              \
	"{'etcd':{'volumes':[{'name':'home','slots':[{'node':'n2','fence_by':[" methods "]}]}]}}"

static const char *in_root(const char *path)
{
	return arena_printf(workspace.arena, "%s%s", workspace.folder, path);
}

static void shell(const char *command)
{
	/* NOLINTNEXTLINE(cert-env33-c): the tests' own text */
	ck_assert_msg(!system(PATH("cd %s && PATH=$PATH:/usr/sbin && (%s) >log 2>&1",
				   workspace.folder, command)),
		      "failed: %s", command);
}

static void build_sound_machine(void)
{
	workspace_write(in_root("/sys/module/lock_etcd/version"), ETLM_VERSION "\n");
	workspace_write(in_root("/proc/sys/kernel/osrelease"), KERNEL "\n");
	workspace_write(in_root("/lib/modules/" KERNEL "/modules.dep"),
			GFS2_LINE "updates/dkms/lock_etcd.ko:\n");
	workspace_write(in_root("/lib/modules/6.1.0-cloud/modules.dep"), "");
	workspace_write(in_root("/lib/udev/rules.d/82-gfs2-withdraw.rules"), "");
	workspace_write(in_root("/etc/corosync/corosync.conf"),
			"# cluster_name: c\n cluster_name: cc\n");
}

static json_t *parse(const char *text)
{
	char *copy = arena_printf(workspace.arena, "%s", text);
	json_t *value;

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	value = json_loads(copy, 0, NULL);
	ck_assert_msg(value, "no JSON: %s", text);
	return value;
}

/* A line "LEVEL CHECK: FINDING; FIX" for each finding that is not ok. */
static const char *examine(const char *settings, const char *status_changes, unsigned patience_ms)
{
	json_t *status = parse(MEMBERS(SOUND)), *disks, *finding;
	struct exam exam = { workspace.arena, .root = workspace.folder, .findings = json_array() };
	struct disk_probes probes = { 0 };
	const char *lines = "";
	struct config config;
	char error[512];
	size_t i;

	workspace_write(workspace.config_path,
			PATH("[cluster]\nname = c\n[etcd]\nendpoints = localhost\n%s\n", settings));
	ck_assert_msg(!config_load(&config, workspace.config_path, error, sizeof(error)), "%s",
		      error);
	json_object_update_new(status, parse(status_changes));
	disk_probes_start(&probes, workspace.folder);
	exam.disks = disks = disk_probes_finish(&probes, clock_now_ms() + patience_ms);
	exam.config = &config;
	exam.status = status;
	exam_run(&exam);

	json_array_foreach(exam.findings, i, finding) {
		ck_assert_int_eq(field_is(finding, "level", "ok"), field_is(finding, "fix", ""));
		if (!field_is(finding, "level", "ok"))
			lines = arena_printf(
				workspace.arena, "%s%s %s: %s; %s\n", lines,
				field_text(finding, "level"), field_text(finding, "check"),
				field_text(finding, "finding"), field_text(finding, "fix"));
	}
	json_decref(exam.findings);
	json_decref(disks);
	json_decref(status);
	config_fini(&config);
	return lines;
}

START_TEST(sound_machine_has_no_finding)
{
	build_sound_machine();
	ck_assert_str_eq(examine("", "{}", REAL_ETCD_TIMEOUT_MS), "");
}
END_TEST

#define UNLOAD "rm -r sys/module/lock_etcd"
#define EFI_FOLDER "sys/firmware/efi/efivars"
#define CERTIFICATE(days)                                                                          \
	"mkdir -p etc/etlm/pki && openssl req -new -newkey ed25519 -nodes -keyout key -subj "      \
	"/CN=x | "                                                                                 \
	"openssl x509 -req -key key -out etc/etlm/pki/node.crt -days " days

/* Each differs from a sound machine by a command, settings or a status. */
static const struct {
	const char *command, *settings, *status, *finding;
} faults[] = {
	{ UNLOAD, .finding = "error module: lock_etcd is not loaded; run \"modprobe" },
	{ UNLOAD " && mkdir sys/module/dlm",
	  .finding = "error module: the kernel's own dlm is loaded" },
	{ UNLOAD " && mkdir -p " EFI_FOLDER " && printf '\\6\\0\\0\\0\\1' >" EFI_FOLDER
		 "/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c",
	  .finding = "only signed modules load; if \"modprobe lock_etcd\" says" },
	{ "cd sys/module/lock_etcd && mkdir parameters && echo 99 >parameters/link_version",
	  .finding = "has link version 99 and the installed programs have" },
	{ "printf '0.0\\033' >sys/module/lock_etcd/version",
	  .status = "{'daemon':{'version':'" ETLM_VERSION "'}}",
	  .finding = "warning module: the loaded lock_etcd is 0.0? and etlmd is " ETLM_VERSION },
	{ "echo 0.0 >sys/module/lock_etcd/version", .status = "{'daemon':{'version':'0.0'}}",
	  .finding = "warning module: the running etlmd is 0.0" },
	{ "printf '" GFS2_LINE "' >lib/modules/6.1.0-cloud/modules.dep",
	  .finding = "not installed for kernel 6.1.0-cloud, so a boot into that mounts no volume; "
		     "install linux-headers-6.1.0-cloud" },
	{ "mkdir sys/module/gfs2 && echo 6.10.1 >proc/sys/kernel/osrelease",
	  .finding = "warning kernel: etlm is not tested on 6.10.1" },
	{ "echo 6.1.0-cloud >proc/sys/kernel/osrelease",
	  .finding = "error kernel: 6.1.0-cloud has no GFS2" },
	{ "rm -r lib/udev", .finding = "would hang; install gfs2-utils" },
	{ "printf '\\tcluster_name:c\\r\\n' >etc/corosync/corosync.conf",
	  .finding = "error corosync: " },
	{ .status = "{'problems':['etlmd waits: this node has been fenced; reboot it']}",
	  .finding = "reboot it; reboot this node" },
	{ .settings = "[fence]\nmethods = agent\n[agent]\nprogram = /no/agent",
	  .finding = "error fencing: the fence agent /no/agent cannot be run: No such file" },
	{ .settings = "[fence]\nmethods = watchdog\n[watchdog]\ndevice = /no/dog",
	  .finding = "error fencing: there is no watchdog /no/dog" },
	{ "touch etlm.conf && chmod 644 etlm.conf",
	  .settings = "[fence]\nmethods = agent\n[agent]\nprogram = /bin/true\noption.password = x",
	  .finding = "warning fencing: every user can read the fence agent's" },
	{ .status = SLOT("'agent'"),
	  .finding = "error fencing: node n2 cannot be fenced by reservation on volume home" },
	{ .settings = "[fence]\nmethods = reservation, agent\n[agent]\nprogram = /bin/true",
	  .status = SLOT("'agent'"),
	  .finding = "warning fencing: node n2 cannot be fenced by reservation" },
	{ .status = "{'etcd':{'shut_out':[{'node':'n3'}]}}",
	  .finding = "run \"etlm fence confirm n3\"" },
	{ .status = "{'etcd_members':[" SOUND "," SOUND "]}",
	  .finding = "knows of 2 voting members" },
	{ .status = MEMBERS(MEMBER("'role':'learner'")), .finding = "knows of 2 voting members" },
	{ .status = MEMBERS(SOUND "," SOUND),
	  .finding = "4 voting members survive no more losses than 3" },
	{ .status = MEMBERS("{'endpoint':'e','error':'refused'}"),
	  .finding = "warning etcd: member e does not serve: refused" },
	{ .status = MEMBERS("{'endpoint':'e','reachable':true}"),
	  .finding = "warning etcd: member e does not tell this user its size" },
	{ .status = MEMBERS(MEMBER("'latency_us':40000")),
	  .finding = "a commit through e takes 40.0 ms" },
	{ .status = MEMBERS(MEMBER("'size_bytes':60000000,'used_bytes':60000000")),
	  .finding = "uses 57 of 100 MiB, so etlmfs" },
	{ .status = MEMBERS(MEMBER("'size_bytes':90000000,'used_bytes':" MIB)),
	  .finding = "only 1 are in use; run \"etcdctl defrag\"" },
	{ .status = MEMBERS(MEMBER("'size_bytes':200000000")),
	  .finding = "more than [etcd] quota_mib" },
	{ CERTIFICATE("10"), .finding = "node.crt expires in less than 1" },
	{ CERTIFICATE("-1"), .finding = "node.crt has expired; replace the file" },
	{ "mkdir -p etc/etlm/pki && echo x >etc/etlm/pki/ca.crt",
	  .finding = "ca.crt holds no certificate" },
	{ .settings = "timeout = 5s",
	  .finding = "warning timeouts: [etcd] timeout is 5000 ms and the lease lasts 2 s" },
	{ .settings = "timeout = 100ms",
	  .status = MEMBERS(MEMBER("'latency_us':10000")),
	  .finding = "may time out under load" },
	{ .settings = "[reservation]\ndrain = 1s", .finding = "[reservation] drain is 1000 ms" },
	{ .settings = "[fence]\nmethods = watchdog\n[watchdog]\ndevice = /dev/null\noutage = 10s",
	  .finding = "[watchdog] outage is 10 s" },
};

START_TEST(fault_is_the_only_finding_and_has_a_fix)
{
	const char *found;

	build_sound_machine();
	if (faults[_i].command)
		shell(faults[_i].command);
	found = examine(faults[_i].settings ? faults[_i].settings : "",
			faults[_i].status ? faults[_i].status : "{}", REAL_ETCD_TIMEOUT_MS);
	assert_contains(found, faults[_i].finding);
	ck_assert_str_eq(strchr(found, '\n'), "\n");
}
END_TEST

#define BY_AGENT "[fence]\nmethods = agent\n[agent]\nprogram = /bin/true"
#define LIVE "{'state':'live'}"
#define THREE_NODES "{'etcd':{'members':[" LIVE "," LIVE "," LIVE ",{'state':'absent'}]}}"

static const char *examine_fstab(const char *settings, const char *source, const char *options)
{
	workspace_write(
		in_root("/etc/fstab"),
		PATH("/dev/none / ext4 defaults\n%s /mnt gfs2 %s 0 0\n", in_root(source), options));
	return examine(settings, THREE_NODES, REAL_ETCD_TIMEOUT_MS);
}

START_TEST(real_volume_is_read_without_a_mount)
{
	build_sound_machine();
	shell("truncate -s 200M two three && mkfs.gfs2 -O -p lock_dlm -t c:home -J 8 -j 2 two && "
	      "mkfs.gfs2 -O -b 1024 -p lock_dlm -t c:www -J 8 -j 3 three");
	ck_assert_str_eq(examine_fstab(BY_AGENT, "/three", "noatime"), "");
	assert_contains(
		examine_fstab(BY_AGENT, "/two", "noatime"),
		"/two (c:home) has journals for 2 of the 3 live nodes; if all are to mount it, "
		"run \"gfs2_jadd -j 1\"");
	assert_contains(examine_fstab("", "/three", "noatime"),
			"/three has no persistent reservations");
	assert_contains(examine_fstab(BY_AGENT, "/three", "locktable=cc:www"),
			"has the lock table \"cc:www\", and this cluster is \"c\"");
	assert_contains(examine_fstab(BY_AGENT, "/three", "locktable=c:a\x1b\xff"),
			"\"c:a\\x1b\\xff\", and a volume's name may have only");
	assert_contains(examine_fstab(BY_AGENT, "/three", "lockproto=lock_nolock"),
			"uses lock_nolock and not etlm");
	assert_contains(examine_fstab(BY_AGENT, "/log", "noatime"), "it holds no GFS2 volume");
	assert_contains(examine_fstab(BY_AGENT, "/gone", "noatime"),
			"/gone cannot be read: No such");

	/* A mount stands for its line in fstab, and counts once however often it is bound. */
	workspace_write(in_root("/proc/self/mountinfo"),
			PATH("1 0 8:16 / /mnt rw - gfs2 %s rw\n2 0 8:16 /x /y rw - gfs2 %s rw\n",
			     in_root("/two"), in_root("/two")));
	ck_assert_str_eq(strchr(examine_fstab(BY_AGENT, "/gone", "noatime"), '\n'), "\n");
}
END_TEST

START_TEST(disk_that_hangs_is_a_finding)
{
	build_sound_machine();
	ck_assert_int_eq(mkfifo(in_root("/hung"), 0600), 0);
	workspace_write(in_root("/etc/fstab"), PATH("%s /mnt gfs2 defaults\n", in_root("/hung")));
	assert_contains(examine("", "{}", 200), "/hung does not answer in time; repair the path");
}
END_TEST

/* What it says of this machine's own module and kernel is no matter here. */
START_TEST(command_judges_a_real_etcd_and_daemon)
{
	struct etcd_cluster *etcd = peers_setup();
	struct outcome outcome;
	const char *json;

	peer_start(1, "b1", WORDS("home"));
	outcome = ETLM("doctor", PATIENTLY);
	assert_contains(outcome.out, "\nok       cluster       this node is ready");
	assert_contains(outcome.out, "\nok       fencing       ");
	assert_contains(outcome.out,
			"\nWARNING  etcd          this node knows of 1 voting member, so the "
			"loss of one stops all locking\n                 fix:  run three");
	assert_contains(outcome.out, "\nok       etcd          it holds 0 of 2048 MiB");
	assert_contains(outcome.out, " a commit ");

	peers_stop();
	real_etcd_put(WORDS("/etlm/c/gen/n9", "generation=1 boot=b9 machine="));
	etcd_cluster_set_quota(etcd, 1);
	assert_contains(ETLM("node", "remove", "n9").err, "space exceeded");
	outcome = ETLM("doctor", "--json", PATIENTLY);
	json = workspace_compact(outcome.out);
	ck_assert_int_eq(outcome.exit_code, 1);
	assert_contains(json,
			"{'check':'cluster','level':'error','finding':'etlmd does not answer on ");
	assert_contains(json, "{'check':'cluster','level':'error','finding':'etcd member ");
	assert_contains(json, "NOSPACE");

	etcd_cluster_pause(etcd, 0);
	assert_contains(ETLM("doctor", "--timeout=300ms").out,
			"\nERROR    etcd          no member serves\n");
}
END_TEST

void add_doctor_cases(TCase *tcase)
{
	tcase_add_test(tcase, sound_machine_has_no_finding);
	tcase_add_loop_test(tcase, fault_is_the_only_finding_and_has_a_fix, 0, ARRAY_SIZE(faults));
	tcase_add_test(tcase, real_volume_is_read_without_a_mount);
	tcase_add_test(tcase, disk_that_hangs_is_a_finding);
	tcase_add_test(tcase, command_judges_a_real_etcd_and_daemon);
}
