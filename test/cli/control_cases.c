// SPDX-License-Identifier: Apache-2.0
/* The control socket, as its clients meet it. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/cases.h"
#include "cli/local_daemon.h"
#include "daemon/control.h"

#define IDENTITY                                                                                   \
	"{\"node\":\"n1\",\"cluster\":\"c\",\"version\":\"" ETLM_VERSION                           \
	"\",\"endpoint\":\"memory:1\","
#define REPLY_BYTES 4096

static struct sockaddr_un socket_address(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", workspace.socket_path);
	return address;
}

static void say(int fd, const char *text)
{
	ck_assert_int_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
}

static int call(const char *request)
{
	struct sockaddr_un address = socket_address();
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	ck_assert_int_eq(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	say(fd, request);
	return fd;
}

/* All that the daemon sends before it hangs up. */
static const char *hear(int fd)
{
	char *reply = arena_alloc(workspace.arena, REPLY_BYTES + 1);
	ssize_t size = 0, more;

	while ((more = read(fd, reply + size, REPLY_BYTES - size)) > 0 ||
	       (more && errno == EAGAIN)) {
		size += more > 0 ? more : 0;
		local_daemon_turn();
		usleep(1000);
	}
	close(fd);
	return reply;
}

static const char *ask_status(void)
{
	return hear(call("status\n"));
}

START_TEST(status_follows_the_node)
{
	ck_assert(local_daemon_start("c"));
	assert_contains(ask_status(), IDENTITY
			"\"registered\":false,\"problem\":\"etcd has no cluster \\\"c\\\"");
	local_daemon_register();
	local_daemon_mount("home");
	ck_assert_str_eq(ask_status(),
			 IDENTITY "\"registered\":true,\"problem\":null,\"commits\":1,\"volumes\":["
				  "{\"name\":\"home\",\"state\":\"mounted\",\"problem\":null,"
				  "\"slot\":1,\"generation\":1}],\"recoveries\":[]}\n");
}
END_TEST

START_TEST(failed_fence_is_shown_until_the_node_is_known_to_have_stopped)
{
	ck_assert(local_daemon_start("c"));
	local_daemon_register();
	local_daemon_mount("home");
	local_daemon_lose_peer();
	assert_contains(ask_status(),
			"\"recoveries\":[{\"volume\":\"home\",\"node\":\"n2\",\"state\":"
			"\"fencing\",\"age_ms\":300,\"failure\":\"agent: no? power\"}]}");
	local_daemon_put(CENSUS "doomed/n2/b2", "stopped=yes machine=");
	assert_contains(ask_status(), "\"generation\":3}],\"recoveries\":[]}");
}
END_TEST

START_TEST(odd_volume_name_stays_text)
{
	ck_assert(local_daemon_start("c"));
	local_daemon_mount("a\xff\x1b\"");
	assert_contains(ask_status(),
			"{\"name\":\"a??\\\"\",\"state\":\"mounting\",\"problem\":\"a ");
}
END_TEST

START_TEST(request_may_come_in_pieces)
{
	int fd;

	ck_assert(local_daemon_start("c"));
	fd = call("sta");
	assert_contains(ask_status(), IDENTITY);
	say(fd, "tus\n");
	assert_contains(hear(fd), IDENTITY);
}
END_TEST

START_TEST(other_request_gets_an_error)
{
	const char *requests[] = { "\n",       "statuses\n",
				   "STATUS\n", "status \n",
				   "drills\n", arena_printf(workspace.arena, "%10000s", "no end") };

	ck_assert(local_daemon_start("c"));
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		ck_assert_str_eq(hear(call(requests[i])), "{\"error\":\"unknown request\"}\n");
}
END_TEST

START_TEST(drill_takes_only_a_nodes_name)
{
	ck_assert(local_daemon_start("c"));
	ck_assert_str_eq(hear(call("drill n2\xff\n")),
			 "{\"error\":\"no node can have that name\"}\n");
	assert_contains(hear(call("drill\n")), "\"running\":false,\"results\":[]}");
}
END_TEST

START_TEST(client_that_leaves_early_does_no_harm)
{
	ck_assert(local_daemon_start("c"));
	close(call(""));
	close(call("status\n"));
	assert_contains(ask_status(), IDENTITY);
}
END_TEST

START_TEST(idle_clients_are_limited_and_then_dropped)
{
	int idle[CONTROL_MAX_CLIENTS], surplus;

	ck_assert(local_daemon_start("c"));
	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		idle[i] = call("");
	surplus = call("status\n");
	ck_assert_str_eq(hear(surplus), "");
	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		ck_assert_str_eq(hear(idle[i]), "");
	assert_contains(ask_status(), IDENTITY);
}
END_TEST

START_TEST(closing_hangs_up_and_removes_the_socket)
{
	int fd;

	ck_assert(local_daemon_start("c"));
	fd = call("");
	local_daemon_turn();
	local_daemon_stop();
	ck_assert_int_eq(read(fd, &(char){ 0 }, 1), 0);
	ck_assert_int_eq(access(workspace.socket_path, F_OK), -1);
	close(fd);
}
END_TEST

static unsigned mode_of(const char *path)
{
	struct stat status;

	ck_assert_int_eq(stat(path, &status), 0);
	return status.st_mode;
}

START_TEST(socket_and_folder_are_their_owners_alone)
{
	umask(0);
	ck_assert(local_daemon_start("c"));
	ck_assert_uint_eq(mode_of(workspace.socket_path), S_IFSOCK | 0600);
	ck_assert_uint_eq(mode_of(arena_printf(workspace.arena, "%s/run/etlm", workspace.folder)),
			  S_IFDIR | 0700);
}
END_TEST

START_TEST(stale_socket_is_replaced)
{
	struct sockaddr_un address = socket_address();
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	ck_assert(local_daemon_start("c"));
	local_daemon_stop();
	ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	close(fd);
	ck_assert(local_daemon_start("c"));
	assert_contains(ask_status(), IDENTITY);
}
END_TEST

START_TEST(other_file_is_left_alone)
{
	workspace.socket_path = workspace.config_path;
	workspace_write(workspace.socket_path, "precious");
	ck_assert(!local_daemon_start("c"));
	local_daemon_stop();
	ck_assert(S_ISREG(mode_of(workspace.socket_path)));
}
END_TEST

void add_control_cases(TCase *tcase)
{
	tcase_add_test(tcase, status_follows_the_node);
	tcase_add_test(tcase, failed_fence_is_shown_until_the_node_is_known_to_have_stopped);
	tcase_add_test(tcase, odd_volume_name_stays_text);
	tcase_add_test(tcase, request_may_come_in_pieces);
	tcase_add_test(tcase, other_request_gets_an_error);
	tcase_add_test(tcase, drill_takes_only_a_nodes_name);
	tcase_add_test(tcase, client_that_leaves_early_does_no_harm);
	tcase_add_test(tcase, idle_clients_are_limited_and_then_dropped);
	tcase_add_test(tcase, closing_hangs_up_and_removes_the_socket);
	tcase_add_test(tcase, socket_and_folder_are_their_owners_alone);
	tcase_add_test(tcase, stale_socket_is_replaced);
	tcase_add_test(tcase, other_file_is_left_alone);
}
