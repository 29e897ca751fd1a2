// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "space.h"

#include <linux/module.h>
#include <linux/xarray.h>

#include "inodes.h"
#include "link.h"

/* A withdrawing GFS2 starts to wait for an unlock some time after it has asked for it. */
#define UNLOCK_DELAY msecs_to_jiffies(30)
/* How long a cancel waits for a request to follow. If none does, its holder was granted. */
#define CANCEL_PATIENCE (2 * HZ)
#define SWEEP_PERIOD (30 * HZ)
/* Lets a mount ride out a daemon that is just starting. */
#define DAEMON_PATIENCE (3 * HZ)

/* Holds a reference to each space, and to the module, until the daemon says LEFT. */
static DEFINE_XARRAY_ALLOC1(spaces);
static DEFINE_MUTEX(join_mutex);
static u32 next_id;

static struct space *space_get_rcu(struct space *space)
{
	return space && kref_get_unless_zero(&space->refs) ? space : NULL;
}

struct space *space_find(unsigned long id)
{
	struct space *space;

	rcu_read_lock();
	space = space_get_rcu(xa_load(&spaces, id));
	rcu_read_unlock();
	return space;
}

struct space *space_next(unsigned long id)
{
	struct space *space;

	rcu_read_lock();
	do
		space = xa_find(&spaces, &id, ULONG_MAX, XA_PRESENT);
	while (space && !space_get_rcu(space));
	rcu_read_unlock();
	return space;
}

static void space_free(struct kref *refs)
{
	struct space *space = container_of(refs, struct space, refs);

	table_fini(&space->table);
	kfree_rcu(space, rcu);
}

void space_put(struct space *space)
{
	kref_put(&space->refs, space_free);
}

static void space_run_callbacks(struct space *space, enum table_queue queue)
{
	struct table_callback callback;

	lockdep_assert_held(&space->mutex);
	while (table_callback_begin(&space->table, queue, &callback)) {
		mutex_unlock(&space->mutex);
		table_callback_run(&callback);
		mutex_lock(&space->mutex);
		table_callback_end(&space->table, &callback);
	}
}

void space_unlock(struct space *space)
{
	struct table *table = &space->table;

	space_run_callbacks(space, TABLE_PROMPT);
	if (table->phase != TABLE_OPEN || table->cancellers)
		wake_up_all(&space->changed);
	if (table->phase == TABLE_OPEN) {
		if (!list_empty(&table->callbacks[TABLE_DEFERRED]))
			queue_work(etlm_workqueue, &space->deferred_work);
		if (!list_empty(&table->callbacks[TABLE_DELAYED]) ||
		    !list_empty(&table->callbacks[TABLE_AGED]))
			queue_delayed_work(etlm_workqueue, &space->delayed_work, UNLOCK_DELAY);
	}
	if (table_has_records(table))
		link_wake();
	mutex_unlock(&space->mutex);
}

static bool space_cancel_is_over(struct space *space, struct table_canceller *canceller)
{
	return READ_ONCE(canceller->done) || READ_ONCE(space->table.phase) != TABLE_OPEN;
}

void space_cancel(struct space *space, u32 id, void *arg)
{
	struct table_canceller canceller = { .arg = arg };

	mutex_lock(&space->mutex);
	table_cancel_begin(&space->table, id, &canceller);
	space_unlock(space);
	while (!wait_event_timeout(space->changed, space_cancel_is_over(space, &canceller),
				   CANCEL_PATIENCE) &&
	       READ_ONCE(canceller.answer_due))
		;
	mutex_lock(&space->mutex);
	table_cancel_end(&space->table, &canceller);
	mutex_unlock(&space->mutex);
}

static void space_run_queue(struct space *space, enum table_queue queue)
{
	mutex_lock(&space->mutex);
	space_run_callbacks(space, queue);
	space_unlock(space);
}

static void space_run_deferred(struct work_struct *work)
{
	space_run_queue(container_of(work, struct space, deferred_work), TABLE_DEFERRED);
}

static void space_run_delayed(struct work_struct *work)
{
	struct space *space = container_of(work, struct space, delayed_work.work);

	mutex_lock(&space->mutex);
	table_age_callbacks(&space->table);
	/* A timer that was set while we waited for the mutex has less than a period to run. */
	cancel_delayed_work(&space->delayed_work);
	space_unlock(space);
}

static void space_sweep(struct work_struct *work)
{
	struct space *space = container_of(work, struct space, sweep_work.work);

	mutex_lock(&space->mutex);
	table_sweep(&space->table);
	queue_delayed_work(etlm_workqueue, &space->sweep_work, SWEEP_PERIOD);
	space_unlock(space);
}

static bool space_name_open(const char *name)
{
	struct space *space;
	bool open = false;
	u32 id = 0;

	while ((space = space_next(id + 1UL))) {
		id = space_id(space);
		open |= READ_ONCE(space->table.phase) == TABLE_OPEN &&
			!strcmp(space->table.mount.name, name);
		space_put(space);
	}
	return open;
}

static bool space_inode_is_idle(struct table *table, u64 block)
{
	return inodes_idle(container_of(table, struct space, table)->superblock, block);
}

static struct space *space_new(const char *cluster, const char *name,
			       const struct dlm_lockspace_ops *ops, void *ops_arg)
{
	struct space *space;
	u32 id;
	int error;

	lockdep_assert_held(&join_mutex);
	if (space_name_open(name))
		return ERR_PTR(-EEXIST);
	space = kzalloc(sizeof(*space), GFP_KERNEL);
	if (!space)
		return ERR_PTR(-ENOMEM);
	/* Ids go round, since a withdrawn GFS2 may still use an old one. */
	error = xa_alloc_cyclic(&spaces, &id, NULL, xa_limit_31b, &next_id, GFP_KERNEL);
	if (error < 0) {
		kfree(space);
		return ERR_PTR(error);
	}

	kref_init(&space->refs);
	mutex_init(&space->mutex);
	init_waitqueue_head(&space->changed);
	INIT_LIST_HEAD(&space->deferred_calls);
	INIT_WORK(&space->deferred_work, space_run_deferred);
	INIT_DELAYED_WORK(&space->delayed_work, space_run_delayed);
	INIT_DELAYED_WORK(&space->sweep_work, space_sweep);
	table_init(&space->table, id, cluster, name);
	space->ops = ops;
	space->ops_arg = ops_arg;
	space->superblock = inodes_superblock(ops_arg);
	if (space->superblock)
		space->table.inode_is_idle = space_inode_is_idle;

	kref_get(&space->refs);
	__module_get(THIS_MODULE);
	/* The id is reserved, so this cannot fail. */
	xa_store(&spaces, id, space, GFP_KERNEL);
	return space;
}

/* After this, GFS2 hears nothing more from the space. */
static void space_close(struct space *space)
{
	mutex_lock(&space->mutex);
	table_close(&space->table);
	space_unlock(space);

	cancel_delayed_work_sync(&space->sweep_work);
	cancel_delayed_work_sync(&space->delayed_work);
	cancel_work_sync(&space->deferred_work);
	wait_event(space->changed, !READ_ONCE(space->table.callbacks_running));
	for (enum table_queue queue = TABLE_DEFERRED; queue < TABLE_QUEUES; queue++)
		space_run_queue(space, queue);
}

static int space_no_daemon(const char *name)
{
	pr_err("cannot mount %s: etlmd is not running; start it and mount again\n", name);
	return -ENOTCONN;
}

static int space_await_join(struct space *space)
{
	for (;;) {
		long waited = wait_event_killable_timeout(
			space->changed, READ_ONCE(space->joined) || READ_ONCE(space->refusal),
			DAEMON_PATIENCE);

		if (waited < 0)
			return -EINTR;
		if (waited)
			return READ_ONCE(space->refusal);
		if (!link_attached())
			return space_no_daemon(space->table.mount.name);
	}
}

int space_join(const char *cluster, const char *name, const struct dlm_lockspace_ops *ops,
	       void *ops_arg, u32 *id)
{
	struct space *space;
	int error;

	if (!link_await_daemon(DAEMON_PATIENCE))
		return space_no_daemon(name);

	mutex_lock(&join_mutex);
	space = space_new(cluster, name, ops, ops_arg);
	mutex_unlock(&join_mutex);
	if (IS_ERR(space))
		return PTR_ERR(space);

	link_wake();
	error = space_await_join(space);
	if (error) {
		/* The join may have landed all the same. The daemon undoes it when it can. */
		space_close(space);
	} else {
		*id = space_id(space);
		queue_delayed_work(etlm_workqueue, &space->sweep_work, SWEEP_PERIOD);
	}
	space_put(space);
	return error;
}

void space_leave(struct space *space)
{
	space_close(space);
	/*
	 * A fenced node has nothing to give back. Its daemon has a thread that waits for this
	 * withdraw, and if killed now could neither end nor be restarted.
	 */
	if (READ_ONCE(space->table.fenced))
		return;
	if (wait_event_killable(space->changed, READ_ONCE(space->left)))
		pr_info("%s: etlmd will finish the unmount\n", space->table.mount.name);
}

static void space_tell_members(struct space *space, const struct etlm_members *members)
{
	/*
	 * GFS2 takes from the list of members only the highest slot, and ignores any later failure
	 * above it. A node can join and fail between two of our reports, so name the last there is.
	 */
	struct dlm_slot last = { .nodeid = ETLM_SLOTS, .slot = ETLM_SLOTS };

	space->ops->recover_prep(space->ops_arg);
	for (int number = 1; number <= ETLM_SLOTS; number++) {
		struct dlm_slot slot = { .nodeid = number, .slot = number };

		if (etlm_slot_in(members->failed, number))
			space->ops->recover_slot(space->ops_arg, &slot);
	}
	space->ops->recover_done(space->ops_arg, &last, 1, members->slot, members->generation);
}

static int space_change_members(struct space *space, const struct etlm_members *members)
{
	int error;

	if (space->table.phase != TABLE_OPEN)
		return 0;
	error = table_take_members(&space->table, members);
	if (error)
		return error;

	space->table.callbacks_running++;
	mutex_unlock(&space->mutex);
	space_tell_members(space, members);
	mutex_lock(&space->mutex);
	space->table.callbacks_running--;

	WRITE_ONCE(space->joined, true);
	wake_up_all(&space->changed);
	return 0;
}

static int space_refuse(struct space *space, const struct etlm_refuse *refuse)
{
	if (space->joined)
		return -EPROTO;
	pr_err("cannot mount %s: %s\n", space->table.mount.name, refuse->reason);
	WRITE_ONCE(space->refusal, -(int)refuse->error);
	wake_up_all(&space->changed);
	return 0;
}

static int space_forget(struct space *space)
{
	if (space->table.phase == TABLE_OPEN)
		return -EPROTO;
	xa_erase(&spaces, space_id(space));
	WRITE_ONCE(space->left, true);
	/* The caller has a reference, and the netlink family keeps the module during the call. */
	space_put(space);
	module_put(THIS_MODULE);
	return 0;
}

int space_receive(const union etlm_record *record)
{
	struct space *space = space_find(record->head.space);
	int error;

	if (!space)
		return -ENOENT;
	mutex_lock(&space->mutex);
	switch (record->head.kind) {
	case ETLM_MEMBERS:
		error = space_change_members(space, &record->members);
		break;
	case ETLM_REFUSE:
		error = space_refuse(space, &record->refuse);
		break;
	case ETLM_LEFT:
		error = space_forget(space);
		break;
	default:
		error = table_receive(&space->table, record);
	}
	space_unlock(space);
	space_put(space);
	return error;
}
