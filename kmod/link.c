// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "link.h"

#include <linux/module.h>
#include <linux/sched/mm.h>
#include <net/genetlink.h>

#include "etlm_check.h"
#include "space.h"
#include "tracepoints.h"

#define FULL_SOCKET_PAUSE msecs_to_jiffies(4)

static void link_send(struct work_struct *work);
static struct genl_family link_family;
static DECLARE_DELAYED_WORK(send_work, link_send);
static DECLARE_WAIT_QUEUE_HEAD(daemon_attached);

/* Serializes commands. Netlink's own lock would do, but its holders may wait for writeback. */
static DEFINE_MUTEX(command_mutex);
static u32 last_serial;
static int link_error;
/* Guards the outbox, and attaching. */
static DEFINE_MUTEX(link_mutex);
static atomic_t daemon_port;
/* Records that have left their table. They stay here until the daemon's socket takes them. */
static u64 outbox[ETLM_MESSAGE_BYTES / sizeof(u64)];
static size_t outbox_size;
static u32 last_space_served;

static int link_version_set(const char *text, const struct kernel_param *parameter)
{
	return -EPERM;
}

static int link_version_get(char *text, const struct kernel_param *parameter)
{
	return sysfs_emit(text, "%d\n", ETLM_LINK_VERSION);
}

/* For a daemon that was refused, and for the package before an upgrade. */
module_param_call(link_version, link_version_set, link_version_get, NULL, 0444);
MODULE_PARM_DESC(link_version, "The version of the link to etlmd; it cannot be set");
MODULE_VERSION(ETLM_VERSION);

bool link_attached(void)
{
	return atomic_read(&daemon_port);
}

bool link_await_daemon(unsigned long timeout_jiffies)
{
	return wait_event_killable_timeout(daemon_attached, link_attached(), timeout_jiffies) > 0;
}

void link_wake(void)
{
	if (link_attached())
		queue_delayed_work(etlm_workqueue, &send_work, 0);
}

/* The request that a record is about, or 0. */
static u64 link_request_in(const union etlm_record *record)
{
	switch (record->head.kind) {
	case ETLM_LOCK:
		return record->lock.request;
	case ETLM_CANCEL:
		return record->note.serial;
	case ETLM_ANSWER:
		return record->answer.request;
	default:
		return 0;
	}
}

static void link_trace_record(const union etlm_record *record, bool to_kernel)
{
	if (trace_etlm_record_enabled())
		trace_etlm_record(to_kernel, record->head.kind, record->head.space,
				  link_request_in(record));
}

static void link_trace_outbox(void)
{
	trace_etlm_message(false, outbox_size);
	if (trace_etlm_record_enabled())
		etlm_for_each_record(record, outbox, outbox_size)
			link_trace_record(record, false);
}

static bool link_fill_outbox_after(u32 id)
{
	struct space *space;

	while (!outbox_size && (space = space_next(id + 1UL))) {
		id = space_id(space);
		mutex_lock(&space->mutex);
		outbox_size = table_take_records(&space->table, outbox);
		mutex_unlock(&space->mutex);
		space_put(space);
		last_space_served = id;
	}
	return outbox_size;
}

static int link_send_outbox(u32 port)
{
	struct sk_buff *message = genlmsg_new(nla_total_size(outbox_size), GFP_NOFS | __GFP_NOWARN);
	void *header;

	if (!message)
		return -ENOMEM;
	header = genlmsg_put(message, 0, 0, &link_family, 0, ETLM_CMD_RECORDS);
	if (!header || nla_put(message, ETLM_ATTR_RECORDS, outbox_size, outbox)) {
		nlmsg_free(message);
		return -EMSGSIZE;
	}
	genlmsg_end(message, header);
	return genlmsg_unicast(&init_net, message, port);
}

static void link_send(struct work_struct *work)
{
	unsigned int scope = memalloc_nofs_save();
	u32 port;

	mutex_lock(&link_mutex);
	/* Spaces take turns, so that a busy one cannot starve another. */
	while ((port = atomic_read(&daemon_port)) &&
	       (link_fill_outbox_after(last_space_served) || link_fill_outbox_after(0))) {
		if (link_send_outbox(port)) {
			queue_delayed_work(etlm_workqueue, &send_work, FULL_SOCKET_PAUSE);
			break;
		}
		link_trace_outbox();
		outbox_size = 0;
		cond_resched();
	}
	mutex_unlock(&link_mutex);
	memalloc_nofs_restore(scope);
}

static int link_attach(struct genl_info *info)
{
	struct space *space;
	u32 id = 0, version;

	if (!info->attrs[ETLM_ATTR_VERSION])
		return -EINVAL;
	version = nla_get_u32(info->attrs[ETLM_ATTR_VERSION]);
	if (version != ETLM_LINK_VERSION) {
		pr_err_ratelimited("refused an etlmd of link version %u; this module has %d\n",
				   version, ETLM_LINK_VERSION);
		return -EPROTONOSUPPORT;
	}
	if (link_attached())
		return -EBUSY;
	/* The daemon would not notice if the module went. Netlink calls us during an unload too. */
	if (!try_module_get(THIS_MODULE))
		return -ENOENT;
	last_serial = 0;
	link_error = 0;

	mutex_lock(&link_mutex);
	outbox_size = 0;
	while ((space = space_next(id + 1UL))) {
		id = space_id(space);
		mutex_lock(&space->mutex);
		table_report_all(&space->table);
		mutex_unlock(&space->mutex);
		space_put(space);
	}
	/* The oldest spaces report first: one may be the unfinished unmount of a newer one. */
	last_space_served = 0;
	atomic_set(&daemon_port, info->snd_portid);
	mutex_unlock(&link_mutex);

	wake_up_all(&daemon_attached);
	link_wake();
	return 0;
}

static int link_apply(const struct nlattr *serial, const struct nlattr *records)
{
	if (!serial || nla_get_u32(serial) != ++last_serial || !records ||
	    !etlm_records_valid(nla_data(records), nla_len(records), true))
		return -EINVAL;

	trace_etlm_message(true, nla_len(records));
	etlm_for_each_record(record, nla_data(records), nla_len(records)) {
		int error;

		link_trace_record(record, true);
		error = space_receive(record);
		if (error)
			return error;
	}
	return 0;
}

static int link_receive(struct genl_info *info)
{
	if (!link_attached() || info->snd_portid != (u32)atomic_read(&daemon_port))
		return -EPERM;
	/* A later record could grant what a lost one took back. */
	if (!link_error) {
		link_error =
			link_apply(info->attrs[ETLM_ATTR_SERIAL], info->attrs[ETLM_ATTR_RECORDS]);
		if (link_error)
			pr_err("a message from etlmd is invalid; it has to start again error=%d\n",
			       link_error);
	}
	return link_error;
}

static const struct nla_policy link_policy[ETLM_ATTR_MAX + 1] = {
	[ETLM_ATTR_VERSION] = { .type = NLA_U32 },
	[ETLM_ATTR_SERIAL] = { .type = NLA_U32 },
	[ETLM_ATTR_RECORDS] = { .type = NLA_BINARY, .len = ETLM_MESSAGE_BYTES },
};

static int link_command(struct sk_buff *message, struct genl_info *info)
{
	int error;

	mutex_lock(&command_mutex);
	error = info->genlhdr->cmd == ETLM_CMD_ATTACH ? link_attach(info) : link_receive(info);
	mutex_unlock(&command_mutex);
	return error;
}

static const struct genl_small_ops link_ops[] = {
	{ .cmd = ETLM_CMD_ATTACH, .flags = GENL_ADMIN_PERM, .doit = link_command },
	{ .cmd = ETLM_CMD_RECORDS, .flags = GENL_ADMIN_PERM, .doit = link_command },
};

/* The family exists in the first network namespace only. */
static struct genl_family link_family __ro_after_init = {
	.name = ETLM_FAMILY,
	.version = ETLM_LINK_VERSION,
	.maxattr = ETLM_ATTR_MAX,
	.policy = link_policy,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.small_ops = link_ops,
	.n_small_ops = ARRAY_SIZE(link_ops),
};

static int link_socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC &&
	    net_eq(socket->net, &init_net) && socket->portid &&
	    (u32)atomic_cmpxchg(&daemon_port, socket->portid, 0) == socket->portid)
		module_put(THIS_MODULE);
	return NOTIFY_DONE;
}

static struct notifier_block link_notifier = { .notifier_call = link_socket_closed };

int __init link_init(void)
{
	int error = netlink_register_notifier(&link_notifier);

	if (error)
		return error;
	error = genl_register_family(&link_family);
	if (error)
		netlink_unregister_notifier(&link_notifier);
	return error;
}

void link_exit(void)
{
	genl_unregister_family(&link_family);
	netlink_unregister_notifier(&link_notifier);
	cancel_delayed_work_sync(&send_work);
}
