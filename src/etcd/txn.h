/* SPDX-License-Identifier: Apache-2.0 */
/* An etcd transaction and its reply as plain data, independent of any transport. */
#ifndef ETLM_ETCD_TXN_H
#define ETLM_ETCD_TXN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

/* etcd's default limit on a list. A nested transaction gets what its ancestors leave. */
#define ETCD_MAX_OPS 128

/* The keys from @key up to but not including @end, or @key alone if @end is NULL. */
struct etcd_span {
	const char *key;
	const char *end;
};

enum etcd_test {
	/* Each key in the span was last written at or before .revision. An empty span passes. */
	ETCD_UNCHANGED_SINCE,
	/* The key was last written exactly at .revision. With 0: the span is empty. */
	ETCD_WRITTEN_AT,
	/* The key exists and holds .value. */
	ETCD_VALUE_IS,
	ETCD_EXISTS,
};

struct etcd_compare {
	enum etcd_test test;
	struct etcd_span span;
	int64_t revision;
	const char *value;
	struct etcd_compare *next;
};

enum etcd_op_kind { ETCD_GET, ETCD_PUT, ETCD_DELETE, ETCD_NESTED };

struct etcd_op {
	enum etcd_op_kind kind;
	struct etcd_span span;
	const char *value;	 /* PUT */
	int64_t lease;		 /* PUT; 0 for none */
	int64_t limit;		 /* GET; 0 for all */
	struct etcd_txn *nested; /* NESTED */
	struct etcd_op *next;
};

struct etcd_branch {
	struct arena *arena;
	struct etcd_op *first, *last;
	size_t count;
};

struct etcd_txn {
	struct arena *arena;
	struct etcd_compare *compares; /* in no particular order */
	size_t compare_count;
	struct etcd_branch then, otherwise;
};

/* Key and value end in a NUL; a stranger's may hold more of them, as the sizes show. */
struct etcd_kv {
	const char *key, *value;
	size_t key_size, value_size;
	int64_t revision; /* of the last write, or of the deletion in a watch event */
	int64_t lease;
	bool deleted; /* in watch events only */
};

/* What one operation returned. A transaction's own reply is a NESTED result. */
struct etcd_result {
	bool succeeded;			   /* NESTED: the "then" branch ran */
	bool more;			   /* GET: the limit cut the list short */
	size_t count;			   /* of .kvs or .results */
	size_t total;			   /* GET: of the keys in the span, whatever the limit */
	const struct etcd_kv *kvs;	   /* GET, in key order */
	const struct etcd_result *results; /* NESTED: one for each operation that ran */
};

/* The builders allocate from the arena and keep the strings they are given, uncopied. */
struct etcd_txn *etcd_txn_new(struct arena *arena);
struct etcd_span etcd_key(const char *key);
struct etcd_span etcd_prefix(struct arena *arena, const char *prefix);

void etcd_if_unchanged_since(struct etcd_txn *txn, struct etcd_span span, int64_t revision);
void etcd_if_written_at(struct etcd_txn *txn, const char *key, int64_t revision);
void etcd_if_empty(struct etcd_txn *txn, struct etcd_span span);
void etcd_if_value_is(struct etcd_txn *txn, const char *key, const char *value);
void etcd_if_exists(struct etcd_txn *txn, const char *key);

struct etcd_op *etcd_get(struct etcd_branch *branch, struct etcd_span span);
/* @from holds only GETs. */
void etcd_repeat_gets(struct etcd_branch *branch, const struct etcd_branch *from);
struct etcd_op *etcd_put(struct etcd_branch *branch, const char *key, const char *value);
void etcd_delete(struct etcd_branch *branch, struct etcd_span span);
/* @nested may live in another arena. */
void etcd_nest(struct etcd_branch *branch, struct etcd_txn *nested);

/* A little more than it takes on the wire. */
size_t etcd_txn_bytes(const struct etcd_txn *txn);
/* What is left of @span after @key. */
struct etcd_span etcd_span_after(struct arena *arena, struct etcd_span span, const char *key);

/* Deep copies. */
struct etcd_kv etcd_copy_kv(struct arena *arena, const struct etcd_kv *kv);
struct etcd_kv *etcd_copy_kvs(struct arena *arena, const struct etcd_kv *kvs, size_t count);
struct etcd_result etcd_copy_result(struct arena *arena, const struct etcd_result *result);

#endif
