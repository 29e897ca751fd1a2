// SPDX-License-Identifier: Apache-2.0
#include "fuse/relay.h"

#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "fuse/rig.h"

#define PREFACE_BYTES 24
#define HEADER_BYTES 9
#define DATA_FRAME 0
#define KEY_START "/etlm/"

/* One direction of an HTTP/2 connection. */
struct flow {
	int from, to;
	bool has_preface;
};

static _Atomic enum relay_passes *setting;
static int listener;

static bool frame_passes(const unsigned char *frame, size_t size)
{
	if (frame[3] != DATA_FRAME || *setting == RELAY_ALL)
		return true;
	return *setting == RELAY_LEASES && !memmem(frame, size, KEY_START, strlen(KEY_START));
}

static bool take(int fd, void *bytes, size_t size)
{
	return !size || recv(fd, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

static void *flow_run(void *arg)
{
	const struct flow *flow = arg;
	unsigned char *frame = must_calloc(HEADER_BYTES + 16 * MIB, 1);

	if (flow->has_preface && take(flow->from, frame, PREFACE_BYTES))
		send(flow->to, frame, PREFACE_BYTES, MSG_NOSIGNAL);
	while (take(flow->from, frame, HEADER_BYTES)) {
		const size_t size = HEADER_BYTES + (frame[0] << 16 | frame[1] << 8 | frame[2]);

		if (take(flow->from, frame + HEADER_BYTES, size - HEADER_BYTES) &&
		    frame_passes(frame, size))
			send(flow->to, frame, size, MSG_NOSIGNAL);
	}
	shutdown(flow->to, SHUT_RDWR);
	free(frame);
	free(arg);
	return NULL;
}

static void flow_start(struct flow flow)
{
	struct flow *copy = must_calloc(1, sizeof(*copy));
	pthread_t thread;

	*copy = flow;
	setsockopt(flow.to, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	ASSERT(!pthread_create(&thread, NULL, flow_run, copy) && !pthread_detach(thread));
}

static _Noreturn void relay_run(struct sockaddr_in etcd)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		int node = accept(listener, NULL, NULL), server = socket(AF_INET, SOCK_STREAM, 0);

		ASSERT(node >= 0 && !connect(server, (struct sockaddr *)&etcd, sizeof(etcd)));
		flow_start((struct flow){ node, server, true });
		flow_start((struct flow){ server, node, false });
	}
}

const char *relay_start(void)
{
	const char *usual = get_bytes(workspace.config_path, NULL);
	const char *endpoint = strstr(usual, etcd_endpoint());
	struct sockaddr_in address, etcd;
	pid_t child;

	setting = mmap(NULL, sizeof(*setting), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	ck_assert(setting != MAP_FAILED);
	listener = bind_loopback(&address);
	OK(listen(listener, SOMAXCONN));
	etcd = address;
	etcd.sin_port = htons(strtoul(strrchr(etcd_endpoint(), ':') + 1, NULL, 10));
	OK(child = fork());
	if (!child)
		relay_run(etcd);
	close(listener);
	put_text("relay.conf", TEXT("%.*s127.0.0.1:%u%s", (int)(endpoint - usual), usual,
				    ntohs(address.sin_port), endpoint + strlen(etcd_endpoint())));
	return TEXT(",config=%s/relay.conf", workspace.folder);
}

void relay_set(enum relay_passes passes)
{
	*setting = passes;
}
