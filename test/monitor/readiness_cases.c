// SPDX-License-Identifier: Apache-2.0
/* The test takes systemd's place, at a socket in its own folder. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/notifier.h"
#include "monitor/cases.h"
#include "monitor/rig.h"

static struct sockaddr_un address = { .sun_family = AF_UNIX };
static int systemd;
static struct notifier *notifier;
static bool was_ready;

static void setup(void)
{
	char folder[] = P_tmpdir "/etlm-notify-XXXXXX";

	/* Before there are threads to read the environment. */
	ck_assert_ptr_nonnull(mkdtemp(folder));
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", folder);
	setenv("NOTIFY_SOCKET", address.sun_path, 1);
	systemd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	ck_assert_int_eq(bind(systemd, (struct sockaddr *)&address, sizeof(address)), 0);
	ck_assert_int_eq(setsockopt(systemd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)), 0);
	rig_setup();
}

/* As systemd does, it passes over other senders than the main process: here, etcd. */
static const char *receive(void)
{
	static char text[1024];
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof(struct ucred))];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ text, sizeof(text) - 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(systemd, &message, 0);
	struct ucred sender;

	if (size <= 0)
		return "";
	memcpy(&sender, CMSG_DATA(&control.head), sizeof(sender));
	text[size] = '\0';
	return sender.pid == getpid() ? text : "";
}

static const char *await(const char *part)
{
	for (;; rig_turn()) {
		const char *notice = receive();

		was_ready |= strstr(notice, "READY=1") != NULL;
		if (strstr(notice, part))
			return notice;
	}
}

static void start(void)
{
	rig_start_daemon();
	notifier = notifier_open(&rig.loop, reactor_node(rig.reactor));
	was_ready = false;
}

static void stop(void)
{
	notifier_close(notifier);
	rig_stop_daemon();
	ck_assert_str_eq(await("STOPPING"), "STOPPING=1\nSTATUS=stopping");
}

static void teardown(void)
{
	stop();
	rig_teardown();
	close(systemd);
	unlink(address.sun_path);
	*strrchr(address.sun_path, '/') = '\0';
	ck_assert_int_eq(rmdir(address.sun_path), 0);
}

START_TEST(daemon_is_ready_once_registered_and_says_what_it_waits_for)
{
	start();
	await("STATUS=waiting: etcd has no cluster \"c\"");
	ck_assert(!was_ready);
	rig_found_cluster();
	await("READY=1");
	ck_assert(node_status(reactor_node(rig.reactor)).registered);
	rig_mount("home");
	ck_assert_str_eq(await("1 volume"), "READY=1\nSTATUS=serving 1 volume");
	rig_lose_peer();
	ck_assert_str_eq(await("no power"), "READY=1\nSTATUS=waiting: volume home: recovery of n2 "
					    "(fencing): no power?MAINPID=1");
}
END_TEST

START_TEST(daemon_under_a_mount_is_ready_without_etcd)
{
	rig_found_cluster();
	start();
	rig_mount("home");
	stop();
	etcd_cluster_kill(rig.etcd, 0);
	start();
	await("READY=1\nSTATUS=waiting: etcd is unreachable");
	ck_assert(!node_status(reactor_node(rig.reactor)).registered);
}
END_TEST

START_TEST(systemd_that_does_not_read_holds_up_no_mount)
{
	int filler = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);

	/* In case the sender's buffer fills before the receiver's queue. */
	while (sendto(filler, "x", 1, 0, (struct sockaddr *)&address, sizeof(address)) == 1) {
		close(filler);
		filler = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	}
	close(filler);
	rig_found_cluster();
	start();
	rig_mount("home");
	await("READY=1\nSTATUS=serving 1 volume");
}
END_TEST

TCase *readiness_cases(void)
{
	TCase *tcase = tcase_create("readiness");

	tcase_add_checked_fixture(tcase, setup, teardown);
	tcase_add_test(tcase, daemon_is_ready_once_registered_and_says_what_it_waits_for);
	tcase_add_test(tcase, daemon_under_a_mount_is_ready_without_etcd);
	tcase_add_test(tcase, systemd_that_does_not_read_holds_up_no_mount);
	return tcase;
}
