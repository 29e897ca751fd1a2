/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A mounted volume's way to its keys, for fibers. Reads and changes are repeated until etcd
 * answers. Once the store has failed, for good, they all give -EIO.
 */
#ifndef ETLM_FS_STORE_STORE_H
#define ETLM_FS_STORE_STORE_H

#include "base/fiber.h"
#include "fs/format/keys.h"
#include "node/session.h"

/* What etcd's limit per transaction leaves to a change, and to one nested in it. */
#define CHANGE_MAX_OPS 28
#define CHANGE_MAX_NESTED_OPS 40
#define CHANGE_MAX_SUBJECTS 6

/*
 * etcd makes all comparisons of a commit before its first write, and refuses two writes of a key.
 * So changes that may touch the same key name a common subject, and go into different commits, in
 * the order of their submission.
 */
#define SUBJECT_NAMES(inode) ((uint64_t)(inode)*4)    /* its links, and the names in it */
#define SUBJECT_DATA(inode) ((uint64_t)(inode)*4 + 1) /* its locks, and what they cover */
#define SUBJECT_ARENA(arena) ((uint64_t)(arena)*4 + 2)
#define SUBJECT_OTHER(number) ((uint64_t)(number)*4 + 3)
#define SUBJECT_MOVES SUBJECT_OTHER(0)
#define SUBJECT_NEXT_INODE SUBJECT_OTHER(1)
#define SUBJECT_USAGE SUBJECT_OTHER(3)

/* One atomic step. Any number of them share a commit, which carries the generation guard. */
struct change {
	struct arena *arena; /* holds the change */
	struct etcd_txn *txn;
	/* It waits a little for a commit that is going anyway. */
	bool lazy;
	/*
	 * If set, a key that only the "then" branch writes, and whose absence later on may be taken
	 * for failure. That saves writing a receipt, in case the reply is lost.
	 */
	const char *witness;
	/* Items for the commit's notices, which are given whether or not the change succeeds. */
	const char *moved, *released;

	/* The outcome. */
	bool succeeded;
	int64_t revision; /* if it succeeded and compared something, exactly the commit's */
	/* For the GETs of the branch that ran, by position. They may be from a later revision. */
	const struct etcd_result *reads;

	/* The rest is the store's. */
	uint64_t subjects[CHANGE_MAX_SUBJECTS];
	unsigned subject_count;
	enum { CHANGE_NEW, CHANGE_WAITING, CHANGE_SENT, CHANGE_DONE } state;
	bool abandoned; /* by its owner, while the committer may still send it */
	uint64_t due_ms;
	struct fiber_queue done;
	struct change *prev, *next;
};

/* Belongs to the transport's thread. */
struct store {
	struct session *session;
	struct fibers *fibers;
	const char *prefix;
	bool failed;
	bool held;	  /* no commit starts; wake .work after clearing it */
	int64_t revision; /* the latest that this node has seen; no read is older */
	uint64_t commits, reads;

	struct arena *arena;
	struct store_call *abandoned_calls;
	struct change *waiting, *sent;
	size_t waiting_count;
	enum { BATCH_SENT, BATCH_ANSWERED, BATCH_UNANSWERED } batch;
	uint64_t due_ms; /* of the changes that wait */
	struct fiber_queue work;
	unsigned short random[3];
};

/* The session has registered. */
void store_init(struct store *store, struct session *session, struct fibers *fibers);
/* The transport is closed, the store has failed, and its fibers have returned. */
void store_fini(struct store *store);
/* Ends every wait of every fiber. Replies that come later are ignored. */
void store_fail(struct store *store);

/* Sleeps. 0, or -EIO as soon as the store has failed. */
int store_sleep(struct store *store, uint64_t ms);
/* From half of @ms to all of it. */
uint64_t store_jitter(struct store *store, uint64_t ms);
/* Logs a key that no parser accepts, and returns -EIO. */
int store_damage(const struct etcd_kv *kv);

/* A linearizable read. The result is put into the arena of @txn, which holds only GETs. */
int store_read(struct store *store, const struct etcd_txn *txn, struct etcd_reply *reply);
/* The same for one span. @limit is 0 for all. */
int store_get(struct store *store, struct arena *arena, struct etcd_span span, int64_t limit,
	      struct etcd_result *result);

/* One call of the transport, other than txn(): pass store_take_reply and the store_call. */
struct store_call *store_call_new(struct arena *arena);
void store_take_reply(void *arg, const struct etcd_reply *reply);
/* Ends the call. Returns the reply's status, or -EIO. Its strings and result are in the arena. */
int store_await_reply(struct store *store, struct store_call *call, struct etcd_reply *reply);

/* Reads a span page by page, each from a revision of its own. The caller sets the first group. */
struct pager {
	struct etcd_span span;
	int64_t limit;	  /* of the first page, if that is to be long; or 0 */
	const char *back; /* a key at which the next page starts, to read some again; or NULL */
	struct convoy *convoy; /* through which to read a span that is known to be short; or NULL */

	const struct etcd_kv *kvs; /* they live until the next call */
	size_t count;
	int64_t revision;

	struct arena *arena;
	bool ended;
};

/* 1 with a page, which may be empty; 0 past the last one; -EIO. */
int pager_next(struct store *store, struct pager *pager);
void pager_fini(struct pager *pager);

struct change *change_new(void);
/* Once submitted, only after store_await(). */
void change_free(struct change *change);
void change_about(struct change *change, uint64_t subject);
/* A branch, nested in "then", with room for @ops more operations; NULL if the change is full. */
struct etcd_branch *change_room(struct change *change, size_t ops);

/* Does not wait. */
void store_submit(struct store *store, struct change *change);
/* 0 once the outcome is known. After -EIO it never will be. */
int store_await(struct store *store, struct change *change);
/* Both of the above. */
int store_commit(struct store *store, struct change *change);
/* Someone waits for a lazy change. */
void store_hurry(struct store *store);

#endif
