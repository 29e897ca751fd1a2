// SPDX-License-Identifier: Apache-2.0
/* Three processes of etlmd on a real etcd, whose allocations fail while their kernels go on. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/real_etcd.h"
#include "cli/workspace.h"
#include "reactor/workload.h"
#include "sim/trace.h"
#include "support/countdown.h"

#define USUAL_FAILURES 12
/* About as many as 20 requests take. */
#define WORKING_ALLOCATIONS 3000
/* By other threads, while one of them reports. */
#define LATE_ALLOCATIONS 100000
#define LOG_BYTES 16384

#define FILE_OF(daemon, name)                                                                      \
	arena_printf(workspace.arena, "%s/%td.%s", workspace.folder, (daemon)-daemons, name)

static struct daemon {
	struct sim_kernel kernel;
	int listener, link; /* the second is -1 between two processes */
	pid_t pid;
	countdown_t *countdown;
	unsigned starting_allocations; /* until its first mount was granted */
} daemons[DAEMONS];

static const char *daemon_log(const struct daemon *daemon)
{
	static char log[LOG_BYTES];
	FILE *file = fopen(FILE_OF(daemon, "log"), "re");

	log[fread(log, 1, sizeof(log) - 1, file)] = '\0';
	fclose(file);
	return log;
}

static void link_receive(struct daemon *daemon)
{
	__u64 message[ETLM_MESSAGE_BYTES / sizeof(__u64)];
	ssize_t size;

	/* The module has taken all that a dead daemon sent. A reset is told before the rest. */
	while ((size = recv(daemon->link, message, sizeof(message), MSG_DONTWAIT))) {
		if (size > 0)
			sim_kernel_receive(&daemon->kernel, message, size);
		else if (errno != ECONNRESET)
			return;
	}
	ck_assert_msg(*daemon->countdown <= 0, "it ended unprovoked:\n%.3000s", daemon_log(daemon));
	close(daemon->link);
	daemon->link = -1;
}

void turn(void)
{
	struct pollfd links[DAEMONS];

	for (struct daemon *daemon = daemons; daemon < daemons + DAEMONS; daemon++) {
		if (daemon->link < 0 &&
		    (daemon->link = accept4(daemon->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0)
			sim_kernel_attach(&daemon->kernel);
		if (daemon->link >= 0)
			link_receive(daemon);
		while (sim_kernel_has_callback(&daemon->kernel))
			sim_kernel_call_back(&daemon->kernel, 0);
		while (daemon->link >= 0 && sim_kernel_has_records(&daemon->kernel)) {
			struct records message = sim_kernel_send(&daemon->kernel);

			if (message.size)
				send(daemon->link, message.bytes, message.size, MSG_NOSIGNAL);
			records_fini(&message);
		}
		links[daemon - daemons] = (struct pollfd){ daemon->link, .events = POLLIN };
	}
	poll(links, DAEMONS, 1);
}

static void daemon_start(struct daemon *daemon, int64_t allocations)
{
	char *const argv[] = { DAEMON_PATH, "--config", FILE_OF(daemon, "conf"), NULL };
	posix_spawn_file_actions_t files;

	daemon->countdown = countdown_attach(FILE_OF(daemon, "countdown"));
	*daemon->countdown = allocations;
	setenv("ETLM_SCALE_KERNEL", FILE_OF(daemon, "kernel"), 1);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDERR_FILENO, FILE_OF(daemon, "log"),
					 O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
	ck_assert_int_eq(posix_spawn(&daemon->pid, *argv, &files, NULL, argv, environ), 0);
	posix_spawn_file_actions_destroy(&files);
	countdown_detach();
}

static void work_until_it_ends(struct daemon *daemon)
{
	int status;

	while (!waitpid(daemon->pid, &status, WNOHANG)) {
		REQUIRE(*daemon->countdown > -LATE_ALLOCATIONS, "a failed allocation was ignored");
		work(1);
	}
	countdown_check_end(daemon->countdown, status, daemon_log(daemon));
	/* To see the end of its link, even if that has yet to be accepted. */
	do
		turn();
	while (daemon->link >= 0);
}

static void daemon_prepare(struct daemon *daemon, const char *endpoint)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int number = (int)(daemon - daemons);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", FILE_OF(daemon, "kernel"));
	daemon->link = -1;
	daemon->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	ck_assert_int_eq(bind(daemon->listener, (struct sockaddr *)&address, sizeof(address)), 0);
	ck_assert_int_eq(listen(daemon->listener, 1), 0);
	workspace_write(FILE_OF(daemon, "conf"),
			arena_printf(workspace.arena,
				     "[cluster]\nname = c\n[node]\nname = n%d\n"
				     "[etcd]\nendpoints = %s\ntimeout = %ums\nlean = %s\n"
				     "[daemon]\nsocket = %s/etlmd.sock\nworkers = %d\n"
				     "[metrics]\nlisten = off\n"
				     "[fence]\nmethods = agent\n[agent]\nprogram = /bin/true\n",
				     number, endpoint, REAL_ETCD_TIMEOUT_MS, number ? "no" : "yes",
				     FILE_OF(daemon, "run"), 1 + number));
}

static void start_daemons(void)
{
	const char *endpoint = *etcd_cluster_endpoints(real_etcd_start(1));

	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE));
	workload_init();
	for (struct daemon *daemon = daemons; daemon < daemons + DAEMONS; daemon++)
		daemon_prepare(daemon, endpoint);
	for (struct daemon *daemon = daemons; daemon < daemons + DAEMONS; daemon++) {
		struct sim_space *space = sim_kernel_mount(&daemon->kernel, "c", "one");

		daemon_start(daemon, COUNTDOWN_NEVER);
		for (; !sim_space_usable(space); turn())
			ck_assert_msg(!space->refusal && !waitpid(daemon->pid, NULL, WNOHANG),
				      "%s\n%.3000s", space->reason, daemon_log(daemon));
		daemon->starting_allocations = COUNTDOWN_NEVER - *daemon->countdown;
		spaces[daemon - daemons] = space;
	}
}

START_TEST(daemon_without_memory_ends_and_the_next_has_all_its_locks)
{
	unsigned failures = countdown_plan(USUAL_FAILURES);

	start_daemons();
	check_each_lock_can_be_had();
	while (failures) {
		struct daemon *daemon = &daemons[sim_below(DAEMONS)];

		*daemon->countdown = 1 + sim_below(WORKING_ALLOCATIONS);
		work_until_it_ends(daemon);
		/* These strike as it starts, or as it takes the locks over. */
		while (--failures && sim_one_in(2)) {
			daemon_start(daemon, 1 + sim_below(daemon->starting_allocations +
							   WORKING_ALLOCATIONS));
			work_until_it_ends(daemon);
		}
		daemon_start(daemon, COUNTDOWN_NEVER);
		check_each_lock_can_be_had();
	}
	for (struct daemon *daemon = daemons; daemon < daemons + DAEMONS; daemon++) {
		ck_assert(sim_space_usable(spaces[daemon - daemons]));
		ck_assert_uint_eq(spaces[daemon - daemons]->failed[0], 0);
		ck_assert_int_eq(kill(daemon->pid, SIGKILL), 0);
		ck_assert_int_eq(waitpid(daemon->pid, NULL, 0), daemon->pid);
	}
}
END_TEST

static void teardown(void)
{
	real_etcd_stop();
	workspace_teardown();
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("memory");

	tcase_add_test(workspace_add_group(suite, "daemon", teardown),
		       daemon_without_memory_ends_and_the_next_has_all_its_locks);
	return suite;
}
