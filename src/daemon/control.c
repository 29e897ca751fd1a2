// SPDX-License-Identifier: Apache-2.0
#include "daemon/control.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include "base/folders.h"
#include "base/log.h"
#include "base/must.h"
#include "etcd/schema.h"

#define REQUEST_BYTES 256

struct client {
	struct control *control;
	struct client *prev, *next;
	uv_pipe_t pipe;
	uv_timer_t patience;
	uv_write_t write;
	char request[REQUEST_BYTES + 1];
	size_t request_size;
	char *reply;
};

struct control {
	uv_pipe_t listener;
	struct control_subject subject;
	void (*extend)(void *arg, json_t *status);
	void *extend_arg;
	struct {
		const char *request;
		json_t *(*reply)(void *arg);
		void *arg;
	} added;
	struct client *clients;
	unsigned client_count;
};

/* A volume's name and a fence agent's words need not be the UTF-8 that JSON requires. */
static json_t *printable_or_null(const char *text)
{
	char copy[LOG_LINE_BYTES];

	if (!text)
		return json_null();
	snprintf(copy, sizeof(copy), "%s", text);
	log_make_printable(copy);
	return json_string(copy);
}

static json_t *describe_volumes(const struct node *node)
{
	json_t *volumes = json_array();
	struct volume_status volume;

	for (size_t i = 0; node_volume_status(node, i, &volume); i++)
		json_array_append_new(volumes, json_pack("{so ss so sI sI}", "name",
							 printable_or_null(volume.name), "state",
							 volume.state, "problem",
							 printable_or_null(volume.problem), "slot",
							 (json_int_t)volume.slot, "generation",
							 (json_int_t)volume.generation));
	return volumes;
}

static json_t *describe_recoveries(const struct node *node)
{
	json_t *recoveries = json_array();
	struct recovery_status recovery;

	for (size_t i = 0; node_recovery_status(node, i, &recovery); i++)
		json_array_append_new(recoveries,
				      json_pack("{so ss ss sI so}", "volume",
						printable_or_null(recovery.volume), "node",
						recovery.node, "state", recovery.state, "age_ms",
						(json_int_t)recovery.age_ms, "failure",
						printable_or_null(recovery.failure)));
	return recoveries;
}

static json_t *describe(const struct control *control)
{
	const struct control_subject *subject = &control->subject;
	json_t *volumes = describe_volumes(subject->node);
	struct node_status status = node_status(subject->node);
	json_t *reply = json_pack(
		"{ss ss ss ss sb so sI so so}", "node", subject->options->self.node.text, "cluster",
		subject->options->cluster, "version", ETLM_VERSION, "endpoint",
		subject->endpoint_of(subject->transport), "registered", status.registered,
		"problem", printable_or_null(status.problem), "commits", (json_int_t)status.commits,
		"volumes", volumes, "recoveries", describe_recoveries(subject->node));

	if (control->extend)
		control->extend(control->extend_arg, reply);
	return reply;
}

static json_t *describe_drill(const struct node *node)
{
	struct drill_status drill = node_drill_status(node);
	json_t *results = json_array();

	for (size_t i = 0; i < drill.result_count; i++) {
		const struct fence_job *job = &drill.results[i];

		json_array_append_new(results,
				      json_pack("{ss ss sb so}", "volume", job->volume, "method",
						job->method, "passed", !job->error, "detail",
						printable_or_null(job->detail)));
	}
	return json_pack("{sI ss sb so}", "serial", (json_int_t)drill.serial, "node",
			 drill.victim.text, "running", drill.running, "results", results);
}

static json_t *start_drill(struct node *node, const char *name)
{
	struct node_name victim;
	struct problem problem;

	if (!schema_name_valid(name))
		return json_pack("{ss}", "error", "no node can have that name");
	snprintf(victim.text, sizeof(victim.text), "%.63s", name);
	problem = node_start_drill(node, &victim);
	return problem.error ? json_pack("{ss}", "error", problem.text) : describe_drill(node);
}

static json_t *answer(const struct control *control, char *request)
{
	const struct control_subject *subject = &control->subject;
	static const char drill_against[] = CONTROL_DRILL_REQUEST " ";
	char *end = strchr(request, '\n');

	if (end)
		end[1] = '\0';
	if (strcmp(request, CONTROL_STATUS_REQUEST) == 0)
		return describe(control);
	if (strcmp(request, CONTROL_DRILL_REQUEST "\n") == 0)
		return describe_drill(subject->node);
	if (control->added.request && strcmp(request, control->added.request) == 0)
		return control->added.reply(control->added.arg);
	if (!end || strncmp(request, drill_against, strlen(drill_against)) != 0)
		return json_pack("{ss}", "error", "unknown request");
	*end = '\0';
	return start_drill(subject->node, request + strlen(drill_against));
}

static void client_free(uv_handle_t *patience)
{
	struct client *client = patience->data;

	free(client->reply);
	free(client);
}

static void client_pipe_closed(uv_handle_t *pipe)
{
	uv_close((uv_handle_t *)&((struct client *)pipe->data)->patience, client_free);
}

static void client_close(struct client *client)
{
	/* Closing cancels a write, whose callback then comes here again. */
	if (uv_is_closing((uv_handle_t *)&client->pipe))
		return;
	DL_DELETE(client->control->clients, client);
	client->control->client_count--;
	uv_timer_stop(&client->patience);
	uv_close((uv_handle_t *)&client->pipe, client_pipe_closed);
}

static void client_expire(uv_timer_t *patience)
{
	client_close(patience->data);
}

static void client_written(uv_write_t *write, int status)
{
	(void)status;
	client_close(write->handle->data);
}

static void client_answer(struct client *client)
{
	json_t *reply = answer(client->control, client->request);
	uv_buf_t line[2];

	client->reply = json_dumps(reply, JSON_COMPACT);
	ASSERT(client->reply);
	json_decref(reply);
	line[0] = uv_buf_init(client->reply, strlen(client->reply));
	line[1] = uv_buf_init("\n", 1);
	uv_read_stop((uv_stream_t *)&client->pipe);
	if (uv_write(&client->write, (uv_stream_t *)&client->pipe, line, ARRAY_SIZE(line),
		     client_written))
		client_close(client);
}

static void client_offer_room(uv_handle_t *pipe, size_t suggested, uv_buf_t *room)
{
	struct client *client = pipe->data;

	(void)suggested;
	*room = uv_buf_init(client->request + client->request_size,
			    REQUEST_BYTES - client->request_size);
}

static void client_read(uv_stream_t *pipe, ssize_t size, const uv_buf_t *room)
{
	struct client *client = pipe->data;

	if (size < 0) {
		client_close(client);
		return;
	}
	client->request_size += size;
	if (memchr(room->base, '\n', size) || client->request_size == REQUEST_BYTES)
		client_answer(client);
}

static void control_accept(uv_stream_t *listener, int status)
{
	struct control *control = listener->data;
	struct client *client;

	if (status)
		return;
	client = must_calloc(1, sizeof(*client));
	client->control = control;
	uv_pipe_init(listener->loop, &client->pipe, 0);
	uv_timer_init(listener->loop, &client->patience);
	client->pipe.data = client->patience.data = client;
	uv_timer_start(&client->patience, client_expire, CONTROL_PATIENCE_MS, 0);
	DL_APPEND(control->clients, client);
	control->client_count++;
	if (uv_accept(listener, (uv_stream_t *)&client->pipe) ||
	    control->client_count > CONTROL_MAX_CLIENTS ||
	    uv_read_start((uv_stream_t *)&client->pipe, client_offer_room, client_read))
		client_close(client);
}

static int remove_stale_socket(const char *path)
{
	struct stat old;

	if (lstat(path, &old))
		return errno == ENOENT ? 0 : -errno;
	if (!S_ISSOCK(old.st_mode))
		return -EEXIST;
	return unlink(path) ? -errno : 0;
}

static int control_listen(struct control *control, const char *path)
{
	int error = folders_make_for(path);

	if (!error)
		error = remove_stale_socket(path);
	if (!error)
		error = uv_pipe_bind(&control->listener, path);
	if (error)
		return error;
	/* Nobody can connect before the socket listens, so its first mode does not matter. */
	if (chmod(path, S_IRUSR | S_IWUSR))
		return -errno;
	return uv_listen((uv_stream_t *)&control->listener, SOMAXCONN, control_accept);
}

struct control *control_open(uv_loop_t *loop, const char *path,
			     const struct control_subject *subject)
{
	struct control *control = must_calloc(1, sizeof(*control));
	int error;

	control->subject = *subject;
	uv_pipe_init(loop, &control->listener, 0);
	control->listener.data = control;
	error = control_listen(control, path);
	if (!error)
		return control;
	log_line(LOG_ERROR, "cannot open the control socket path=%s error=\"%s\"", path,
		 strerror(-error));
	control_close(control);
	return NULL;
}

void control_extend(struct control *control, void (*extend)(void *arg, json_t *status), void *arg)
{
	control->extend = extend;
	control->extend_arg = arg;
}

void control_add_request(struct control *control, const char *request, json_t *(*reply)(void *arg),
			 void *arg)
{
	ASSERT(!control->added.request);
	control->added.request = request;
	control->added.reply = reply;
	control->added.arg = arg;
}

static void control_free(uv_handle_t *listener)
{
	free(listener->data);
}

void control_close(struct control *control)
{
	while (control->clients)
		client_close(control->clients);
	uv_close((uv_handle_t *)&control->listener, control_free);
}
