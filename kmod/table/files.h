/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* What the table knows of a file whose bytes are locked. */
#ifndef LOCK_ETCD_TABLE_FILES_H
#define LOCK_ETCD_TABLE_FILES_H

#include "internal.h"

/*
 * One owner's locks. The VFS has them too, but a peer's demand must be judged without touching
 * an inode, which a withdraw can free behind our back.
 */
struct table_owner {
	const void *id;
	__u32 pid;
	struct etlm_extents held;
	struct table_owner *next;
};

/* For bytes that the cache lacks. It outlives its caller until the daemon has heard of its end. */
struct table_request {
	__u64 serial;
	struct table_plock *plock; /* NULL once the caller has gone */
	/* -EINPROGRESS while open. With 0, the bytes stay cached until the caller has come back. */
	int status;
	bool unsent;
	struct table_request *next;
};

/* A peer's wait. These bytes are given up whenever they are cached and nobody holds them. */
struct table_demand {
	__u64 serial;
	struct etlm_extent extent;
	bool tries;
	enum etlm_bytes_state objection; /* HELD, FULL, or WAITS for none */
	struct table_holder holder;
	bool unsent;
	struct table_demand *next;
};

struct table_file {
	struct index_node by_name;
	struct list_head unsent;
	struct etlm_extents cache; /* covers all that the owners hold */
	/* Where locks have been, and the last of them: a guess at what is worth keeping. */
	struct etlm_extents visited;
	struct etlm_extent last_visited;
	struct table_owner *owners;
	struct table_request *requests;
	struct table_demand *demands;
	bool used, cache_unsent;
};

static inline struct table_file *file_at(struct index_node *node)
{
	return node ? container_of(node, struct table_file, by_name) : NULL;
}

static inline bool request_is_ready(const struct table_request *request)
{
	return request->plock && !request->status;
}

/* files.c */
bool extents_copy_changed(struct etlm_extents *copy, const struct etlm_extents *set,
			  enum etlm_change how, struct etlm_extent change, unsigned int limit);
void extents_replace(struct etlm_extents *set, struct etlm_extents with);
struct table_file *file_get(struct table *table, __u64 number);
void file_free(struct table *table, struct table_file *file);
void file_tidy(struct table *table, struct table_file *file);
bool file_find_holder(const struct table_file *file, struct etlm_extent wanted,
		      const struct table_plock *asker, struct table_holder *holder);
bool file_is_promised(const struct table_file *file, struct etlm_extent wanted);
bool file_change_cache(struct table *table, struct table_file *file, enum etlm_change how,
		       struct etlm_extent change);

/* plocks.c */
int plocks_take_reply(struct table *table, const struct etlm_bytes *reply);
void plocks_fail_all(struct table *table);

/* demands.c */
void demands_take(struct table *table, const struct etlm_bytes *record);
void demands_drop(struct table_file *file);
void demands_serve(struct table *table, struct table_file *file);
void demands_note_visit(struct table_file *file, struct etlm_extent extent);

/* records.c */
void report_file(struct table *table, struct table_file *file);

#endif
