// SPDX-License-Identifier: Apache-2.0
#include "kernel/netlink.h"

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <netlink/netlink.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/must.h"
#include "etlm_check.h"

#define MESSAGE_BYTES (ETLM_MESSAGE_BYTES + 512)
/* Then the loop gets a turn. */
#define MESSAGES_PER_WAKE 32
#define SYSFS_TEXT_BYTES 32
#define CANNOT_ATTACH "cannot attach to the lock_etcd module: "

struct netlink {
	struct kernel_link link;
	struct nl_sock *socket;
	int family;
	uint32_t serial;
	uv_poll_t poll;
};

static void netlink_break(struct netlink *netlink, const char *what, int error)
{
	log_line(LOG_ERROR, "%s error=\"%s\"", what, nl_geterror(error));
	uv_poll_stop(&netlink->poll);
	netlink->link.broken(netlink->link.arg);
}

static int netlink_send(struct netlink *netlink, enum etlm_command command,
			enum etlm_attribute attribute, const void *bytes, size_t size)
{
	struct nl_msg *message = nlmsg_alloc_size(MESSAGE_BYTES - ETLM_MESSAGE_BYTES + size);
	int sent;

	ASSERT(message);
	ASSERT(genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, netlink->family, 0, 0, command,
			   ETLM_LINK_VERSION));
	ASSERT(nla_put(message, attribute, (int)size, bytes) == 0);
	if (command == ETLM_CMD_RECORDS)
		ASSERT(nla_put_u32(message, ETLM_ATTR_SERIAL, ++netlink->serial) == 0);
	sent = nl_send_auto(netlink->socket, message);
	nlmsg_free(message);
	return sent < 0 ? sent : 0;
}

static void netlink_send_records(struct kernel_link *link, const void *bytes, size_t size)
{
	struct netlink *netlink = (struct netlink *)link;
	int error = netlink_send(netlink, ETLM_CMD_RECORDS, ETLM_ATTR_RECORDS, bytes, size);

	if (error)
		netlink_break(netlink, "cannot send to the module", error);
}

static int netlink_take_message(struct nl_msg *message, void *arg)
{
	struct netlink *netlink = arg;
	struct nlattr *records;

	/* Any local process can write to our port. */
	if (nlmsg_get_src(message)->nl_pid != 0)
		return NL_SKIP;
	if (nlmsg_hdr(message)->nlmsg_type != netlink->family)
		return NL_OK;
	records = nlmsg_find_attr(nlmsg_hdr(message), GENL_HDRLEN, ETLM_ATTR_RECORDS);
	if (!records || !etlm_records_valid(nla_data(records), nla_len(records), false))
		return -NLE_INVAL;
	netlink->link.received(netlink->link.arg, nla_data(records), nla_len(records));
	return NL_SKIP;
}

static void netlink_read(uv_poll_t *poll, int status, int events)
{
	struct netlink *netlink = poll->data;
	int error = status < 0 ? -NLE_BAD_SOCK : 0;

	(void)events;
	for (int i = 0; i < MESSAGES_PER_WAKE && error >= 0; i++)
		error = nl_recvmsgs_default(netlink->socket);
	if (error < 0 && error != -NLE_AGAIN)
		netlink_break(netlink, "the module and the daemon disagree", error);
}

static void netlink_free(uv_handle_t *poll)
{
	struct netlink *netlink = poll->data;

	nl_socket_free(netlink->socket);
	free(netlink);
}

static void netlink_close(struct kernel_link *link)
{
	uv_close((uv_handle_t *)&((struct netlink *)link)->poll, netlink_free);
}

/* The first line of a file that the module shows in sysfs. */
static const char *module_read(const char *path, char text[SYSFS_TEXT_BYTES])
{
	FILE *file = fopen(path, "re");
	bool found = file && fgets(text, SYSFS_TEXT_BYTES, file);

	if (file)
		fclose(file);
	if (!found)
		return "unknown";
	*strchrnul(text, '\n') = '\0';
	return text;
}

static void netlink_log_mismatch(void)
{
	char release[SYSFS_TEXT_BYTES], link[SYSFS_TEXT_BYTES];

	log_line(LOG_ERROR,
		 CANNOT_ATTACH
		 "the loaded module (%s) has link version %s, and this etlmd (%s) has "
		 "%d; install one release of both, and reboot",
		 module_read(MODULE_FOLDER "/version", release),
		 module_read(MODULE_FOLDER "/parameters/link_version", link), ETLM_VERSION,
		 ETLM_LINK_VERSION);
}

static const char *netlink_explain(int error)
{
	switch (-error) {
	case NLE_OBJ_NOTFOUND:
		return "it is not loaded; run \"modprobe lock_etcd\"";
	case NLE_BUSY:
		return "another etlmd is running";
	case NLE_PERM:
		return "etlmd needs CAP_NET_ADMIN";
	default:
		return nl_geterror(error);
	}
}

/* The module's first records may overtake an acknowledgement, so ask for none: errors come first.
 */
static int netlink_attach(struct netlink *netlink)
{
	const uint32_t version = ETLM_LINK_VERSION;
	struct nl_sock *socket = netlink->socket;
	struct nlmsghdr next;
	const int on = 1;
	int error = genl_connect(socket);

	if (error < 0)
		return error;
	netlink->family = genl_ctrl_resolve(socket, ETLM_FAMILY);
	if (netlink->family < 0)
		return netlink->family;

	nl_socket_disable_auto_ack(socket);
	nl_socket_disable_seq_check(socket);
	nl_socket_disable_msg_peek(socket);
	nl_socket_set_msg_buf_size(socket, MESSAGE_BYTES);
	nl_socket_set_nonblocking(socket);
	nl_socket_modify_cb(socket, NL_CB_MSG_IN, NL_CB_CUSTOM, netlink_take_message, netlink);
	/* A full socket loses nothing: the module keeps the message and sends it again. */
	if (setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_NO_ENOBUFS, &on, sizeof(on)))
		return -nl_syserr2nlerr(errno);

	error = netlink_send(netlink, ETLM_CMD_ATTACH, ETLM_ATTR_VERSION, &version,
			     sizeof(version));
	if (!error &&
	    recv(nl_socket_get_fd(socket), &next, sizeof(next), MSG_PEEK) == sizeof(next) &&
	    next.nlmsg_type == NLMSG_ERROR)
		error = nl_recvmsgs_default(socket);
	return error;
}

struct kernel_link *netlink_open(uv_loop_t *loop)
{
	struct netlink *netlink = must_calloc(1, sizeof(*netlink));
	int error;

	netlink->link.send = netlink_send_records;
	netlink->link.close = netlink_close;
	netlink->poll.data = netlink;
	netlink->socket = nl_socket_alloc();
	ASSERT(netlink->socket);

	error = netlink_attach(netlink);
	if (error < 0) {
		if (error == -NLE_PROTO_MISMATCH)
			netlink_log_mismatch();
		else
			log_line(LOG_ERROR, CANNOT_ATTACH "%s", netlink_explain(error));
		netlink_free((uv_handle_t *)&netlink->poll);
		return NULL;
	}
	ASSERT(uv_poll_init(loop, &netlink->poll, nl_socket_get_fd(netlink->socket)) == 0);
	ASSERT(uv_poll_start(&netlink->poll, UV_READABLE, netlink_read) == 0);
	return &netlink->link;
}
