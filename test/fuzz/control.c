// SPDX-License-Identifier: Apache-2.0
/*
 * A client of a real control socket. The node behind it is a stand-in, which has the input for
 * each text that a stranger can choose. The reply must be one line of JSON.
 */
#include "daemon/control.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/un.h>
#include <unistd.h>

#include "etcd/schema.h"
#include "fuzz/fuzz.h"

#define REPLY_BYTES 16384

static char folder[] = "/tmp/etlm-fuzz.XXXXXX";
static struct sockaddr_un address = { .sun_family = AF_UNIX };
static const char *strange_text;
static struct fence_job drill_result;

struct node_status node_status(const struct node *node)
{
	(void)node;
	return (struct node_status){ .problem = strange_text };
}

bool node_volume_status(const struct node *node, size_t index, struct volume_status *status)
{
	(void)node;
	*status = (struct volume_status){ .name = strange_text, .state = "mounted" };
	return !index;
}

bool node_recovery_status(const struct node *node, size_t index, struct recovery_status *status)
{
	(void)node;
	*status = (struct recovery_status){ strange_text, "b", "fencing", strange_text, 0 };
	return !index;
}

struct problem node_start_drill(struct node *node, const struct node_name *victim)
{
	(void)node;
	ASSERT(schema_name_valid(victim->text));
	/* The name is the whole of the rest of the line. */
	fuzz_same(victim->text, strange_text + sizeof(CONTROL_DRILL_REQUEST),
		  strcspn(strange_text, "\n") - sizeof(CONTROL_DRILL_REQUEST));
	return (struct problem){ 0 };
}

struct drill_status node_drill_status(const struct node *node)
{
	(void)node;
	snprintf(drill_result.detail, sizeof(drill_result.detail), "%s", strange_text);
	return (struct drill_status){ .results = &drill_result, .result_count = 1 };
}

static const char *endpoint_of(const struct etcd_transport *transport)
{
	(void)transport;
	return "127.0.0.1:2379";
}

static void remove_socket(void)
{
	unlink(address.sun_path);
	rmdir(folder);
}

static void listen_once(uv_loop_t *loop)
{
	static const struct node_options options = { .cluster = "c", .self.node.text = "a" };
	const struct control_subject subject = { .options = &options, .endpoint_of = endpoint_of };

	if (*address.sun_path)
		return;
	signal(SIGPIPE, SIG_IGN);
	ASSERT(mkdtemp(folder));
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/sock", folder);
	ASSERT(control_open(loop, address.sun_path, &subject) && atexit(remove_socket) == 0);
}

/* Until the daemon hangs up. */
static size_t receive_reply(uv_loop_t *loop, int fd, char *reply)
{
	size_t size = 0;
	ssize_t got;

	do {
		uv_run(loop, UV_RUN_NOWAIT);
		got = recv(fd, reply + size, REPLY_BYTES - size, MSG_DONTWAIT);
		size += MAX(got, 0);
	} while (got > 0 || (got < 0 && errno == EAGAIN));
	return size;
}

void fuzz_control(struct arena *arena, const char *input, size_t size)
{
	uv_loop_t *loop = uv_default_loop();
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	char *reply = arena_alloc(arena, REPLY_BYTES);
	size_t reply_size;
	json_t *json;

	strange_text = input;
	listen_once(loop);
	ASSERT(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	uv_run(loop, UV_RUN_NOWAIT);
	/* In two pieces. The daemon may have answered and hung up after the first. */
	send(fd, input, size / 2, 0);
	uv_run(loop, UV_RUN_NOWAIT);
	send(fd, input + size / 2, size - size / 2, 0);
	shutdown(fd, SHUT_WR);
	reply_size = receive_reply(loop, fd, reply);
	close(fd);

	if (!reply_size && !memchr(input, '\n', size))
		return;
	ASSERT(memchr(reply, '\n', reply_size) == reply + reply_size - 1);
	json = json_loadb(reply, reply_size, 0, NULL);
	ASSERT(json_is_object(json));
	json_decref(json);
}
