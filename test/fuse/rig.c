// SPDX-License-Identifier: Apache-2.0
#include "fuse/rig.h"

#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/clock.h"
#include "support/etcd_cluster.h"
#include "tool/client.h"
#include "tool/inquiry.h"

#define NODES "abc"
#define PATIENCE_MS 60000

const char *volume_name;

static struct child etcd_keeper;
static struct {
	char endpoint[64];
	sem_t etcd_is_up, tests_are_over;
	/* The runner inherits and ends those that a failed test leaves. */
	pid_t processes[sizeof(NODES)];
} * shared;

static pid_t *process_slot(char node)
{
	return &shared->processes[node - 'a'];
}

static void end_leftovers(void)
{
	for (const char *node = NODES; *node; node++) {
		if (*process_slot(*node))
			kill(*process_slot(*node), SIGKILL);
		*process_slot(*node) = 0;
	}
}

/* In a process of its own, since the runner must not fork with gRPC's threads. */
static void keep_etcd(const void *arg)
{
	struct etcd_cluster *etcd = etcd_cluster_new(1);

	(void)arg;
	snprintf(shared->endpoint, sizeof(shared->endpoint), "%s", *etcd_cluster_endpoints(etcd));
	sem_post(&shared->etcd_is_up);
	sem_wait(&shared->tests_are_over);
	etcd_cluster_free(etcd);
}

static void start_etcd(void)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	ck_assert(shared != MAP_FAILED);
	sem_init(&shared->etcd_is_up, true, 0);
	sem_init(&shared->tests_are_over, true, 0);
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	ck_assert(!child_start(&etcd_keeper, keep_etcd, NULL));
	while (sem_trywait(&shared->etcd_is_up))
		ck_assert(!child_await(&etcd_keeper, clock_now_ms() + 10));
}

static void stop_etcd(void)
{
	end_leftovers();
	sem_post(&shared->tests_are_over);
	child_await(&etcd_keeper, clock_now_ms() + PATIENCE_MS);
}

static void make_volume(const char *name, const char *disk)
{
	struct outcome made;

	put_text(disk, "");
	OK(truncate(disk, DISK_BYTES));
	made = workspace_run(
		WORDS("mkfs.etlmfs", "--config", workspace.config_path, "--name", name, disk));
	ck_assert_msg(!made.exit_code, "%s", made.err);
}

static void setup(void)
{
	end_leftovers();
	workspace_setup();
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	OK(unshare(CLONE_NEWNS));
	OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	OK(chmod(workspace.folder, 0755));
	OK(chdir(workspace.folder));
	umask(022);
	for (const char *node = NODES; *node; node++)
		OK(mkdir(TEXT("%c", *node), 0755));
	workspace_write(
		workspace.config_path,
		TEXT("[cluster]\nname = c\n[etcd]\nendpoints = %s\ntimeout = 10s\nlean = yes\n"
		     "[daemon]\nsocket = %s\n",
		     shared->endpoint, workspace.socket_path));
	volume_name = TEXT("v%d", getpid());
	make_volume(volume_name, "disk");
}

static void teardown(void)
{
	struct outcome check;

	for (const char *node = NODES; *node; node++) {
		if (process_of(*node))
			unmount_node(*node);
		umount2(TEXT("%c", *node), MNT_DETACH);
	}
	check = workspace_run(WORDS("fsck.etlmfs", "--config", workspace.config_path, "disk"));
	ck_assert_msg(!check.exit_code, "%.1500s%.1500s", check.out, check.err);
	workspace_teardown();
}

struct outcome try_mount(char node, const char *disk, const char *options)
{
	return workspace_run(WORDS("mount.etlmfs", disk, TEXT("%c", node), "-o",
				   TEXT("config=%s,node=%c,log=%c.log%s", workspace.config_path,
					node, node, options)));
}

json_t *status_of(char node)
{
	const char *why_not;
	json_t *status = inquiry_ask(TEXT("run/etlm/fs/%s/%c/control.sock", volume_name, node),
				     "status\n", PATIENCE_MS, &why_not);

	ck_assert_msg(status, "%s", why_not);
	return status;
}

void mount_with(char node, const char *options)
{
	struct outcome mounted = try_mount(node, "disk", options);
	json_t *status;

	ck_assert_msg(!mounted.exit_code && !*mounted.err, "%s\n%.3000s", mounted.err,
		      get_bytes(TEXT("%c.log", node), NULL));
	status = status_of(node);
	ck_assert(!json_unpack(status, "{s{si}}", "etlmfs", "pid", process_slot(node)));
	json_decref(status);
}

void mount_nodes(const char *nodes)
{
	for (; *nodes; nodes++)
		mount_with(*nodes, "");
}

pid_t process_of(char node)
{
	return *process_slot(node);
}

int await_exit(char node)
{
	int status;

	OK(waitpid(process_of(node), &status, 0));
	*process_slot(node) = 0;
	assert_lacks(get_bytes(TEXT("%c.log", node), NULL), "Sanitizer");
	return status;
}

void unmount_node(char node)
{
	struct outcome unmounted = workspace_run(WORDS("umount.fuse.etlmfs", TEXT("%c", node)));
	const char *log = TEXT("%c.log", node);
	const char *err = unmounted.err;

	/* On a busy machine it may say so first. */
	if (strstr(err, "still waiting"))
		err = strchr(err, '\n') + 1;
	ck_assert_msg(!unmounted.exit_code && !*err, "%s", unmounted.err);
	ck_assert_msg(await_exit(node) == 0, "%.3000s", get_bytes(log, NULL));
}

const char *etcd_endpoint(void)
{
	return shared->endpoint;
}

static void ask_etcd(const struct etcd_txn *txn, client_result_fn *take, void *arg)
{
	struct config config;
	struct client client;
	char error[512];

	ck_assert(!config_load(&config, workspace.config_path, error, sizeof(error)));
	ck_assert(!client_init(&client, &config, PATIENCE_MS) &&
		  !client_txn(&client, txn, take, arg));
	client_fini(&client);
	config_fini(&config);
}

void write_key(const char *key, const char *value)
{
	struct etcd_txn *txn = etcd_txn_new(workspace.arena);

	if (value)
		etcd_put(&txn->then, key, value);
	else
		etcd_delete(&txn->then, etcd_key(key));
	ask_etcd(txn, NULL, NULL);
}

static void take_key(void *kv, const struct etcd_result *result)
{
	ck_assert_uint_eq(result->results->count, 1);
	*(const struct etcd_kv **)kv = etcd_copy_kvs(workspace.arena, result->results->kvs, 1);
}

const struct etcd_kv *read_key(const char *key)
{
	struct etcd_txn *txn = etcd_txn_new(workspace.arena);
	const struct etcd_kv *kv = NULL;

	etcd_get(&txn->then, etcd_key(key));
	ask_etcd(txn, take_key, &kv);
	return kv;
}

int bind_loopback(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	*address = (struct sockaddr_in){ AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	OK(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	OK(bind(fd, (struct sockaddr *)address, sizeof(*address)));
	OK(getsockname(fd, (struct sockaddr *)address, &(socklen_t){ sizeof(*address) }));
	return fd;
}

int open_file(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC, 0644);

	ck_assert_msg(fd >= 0, "%s: %s", path, strerror(errno));
	return fd;
}

void put_bytes(const char *path, const void *bytes, size_t size)
{
	int fd = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);

	ck_assert_int_eq(write(fd, bytes, size), size);
	OK(close(fd));
}

void put_text(const char *path, const char *text)
{
	put_bytes(path, text, strlen(text));
}

const char *get_bytes(const char *path, size_t *size)
{
	int fd = open_file(path, O_RDONLY);
	struct stat status;
	ssize_t done;
	char *bytes;

	OK(fstat(fd, &status));
	bytes = arena_alloc(workspace.arena, status.st_size + 2);
	OK(done = read(fd, bytes, status.st_size + 1));
	close(fd);
	if (size)
		*size = done;
	return bytes;
}

void expect_bytes(const char *path, const void *bytes, size_t size)
{
	size_t found_size;
	const char *found = get_bytes(path, &found_size);

	ck_assert_uint_eq(found_size, size);
	ck_assert_msg(!memcmp(found, bytes, size), "%s differs: %.40s", path, found);
}

void expect_text(const char *path, const char *text)
{
	expect_bytes(path, text, strlen(text));
}

struct stat stat_of(const char *path)
{
	struct stat status;

	ck_assert_msg(!lstat(path, &status), "%s: %s", path, strerror(errno));
	return status;
}

char *random_bytes(size_t size)
{
	char *bytes = arena_alloc(workspace.arena, size);

	arc4random_buf(bytes, size);
	return bytes;
}

pid_t start_child(int (*run)(const char *path), const char *path)
{
	pid_t child = fork();

	if (!child) {
		/* The test's open files would keep their locks. */
		closefrom(STDERR_FILENO + 1);
		_exit(run(path));
	}
	OK(child);
	return child;
}

int await_child(pid_t child)
{
	int status;

	OK(waitpid(child, &status, 0));
	ck_assert(WIFEXITED(status));
	return WEXITSTATUS(status);
}

Suite *test_suite(void)
{
	static const struct {
		const char *name;
		void (*add)(TCase *tcase);
	} groups[] = { { "names", add_name_cases },    { "data", add_data_cases },
		       { "locks", add_lock_cases },    { "life", add_life_cases },
		       { "memory", add_memory_cases }, { "cli", add_cli_cases } };
	Suite *suite = suite_create("fuse");

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		TCase *tcase = tcase_create(groups[i].name);

		tcase_add_unchecked_fixture(tcase, start_etcd, stop_etcd);
		tcase_add_checked_fixture(tcase, setup, teardown);
		groups[i].add(tcase);
		suite_add_tcase(suite, tcase);
	}
	return suite;
}
