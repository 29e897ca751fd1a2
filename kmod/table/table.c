// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* The table as a whole: its start, its close and its end. */
#include "files.h"

void table_init(struct table *table, __u32 space, const char *cluster, const char *name)
{
	table->mount.head = (struct etlm_head){ .kind = ETLM_MOUNT, .space = space };
	memcpy(table->mount.cluster, cluster, strlen(cluster) + 1);
	memcpy(table->mount.name, name, strlen(name) + 1);
	INIT_LIST_HEAD(&table->unsent_locks);
	INIT_LIST_HEAD(&table->unsent_ranges);
	INIT_LIST_HEAD(&table->unsent_files);
	for (unsigned int queue = 0; queue < TABLE_QUEUES; queue++)
		INIT_LIST_HEAD(&table->callbacks[queue]);
	table_report_all(table);
}

int table_take_members(struct table *table, const struct etlm_members *members)
{
	struct etlm_mount *mount = &table->mount;

	/* Either would block GFS2 for ever. */
	if (members->generation <= mount->generation ||
	    (mount->slot && mount->slot != members->slot))
		return -EPROTO;
	mount->generation = members->generation;
	mount->slot = members->slot;
	return 0;
}

void table_close(struct table *table)
{
	table->phase = table->withdrawing ? TABLE_ABANDONED : TABLE_CLOSED;
	table->close_unsent = true;
	plocks_fail_all(table);
	/* An unmount lets go of all these. */
	index_for_each(node, &table->locks_by_name)
		if (lock_guards_journaled(lock_at(node)) && !lock_at(node)->let_go)
			table->phase = TABLE_ABANDONED;
	if (table->phase == TABLE_CLOSED)
		index_for_each(node, &table->locks_by_name)
			lock_unpin(table, lock_at(node));
}

void table_fini(struct table *table)
{
	struct index_node *node;

	while ((node = index_first(&table->locks_by_name))) {
		struct table_lock *lock = lock_at(node);

		if (lock->owned)
			lock_disown(table, lock);
		lock->exact = false;
		lock->held = ETLM_NL;
		lock_free_if_unused(table, lock);
	}
	while ((node = index_first(&table->ranges)))
		claim_free(table, range_at(node));
	while ((node = index_first(&table->files)))
		file_free(table, file_at(node));
}
