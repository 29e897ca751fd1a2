/* SPDX-License-Identifier: Apache-2.0 */
/*
 * etlm's keys and values, as docs/schema.md describes them. A parser accepts exactly what the
 * matching formatter writes. Strings come from the arena.
 */
#ifndef ETLM_ETCD_SCHEMA_H
#define ETLM_ETCD_SCHEMA_H

#include "cluster/census.h"
#include "cluster/fence_record.h"
#include "cluster/roster.h"
#include "etcd/txn.h"

#define SCHEMA_VERSION 1

/* Whether a name of a cluster, node or lockspace can stand in a key. */
bool schema_name_valid(const char *name);
/* Logs a key that no parser accepts. */
void schema_report(const struct etcd_kv *kv);

/* The cluster's keys: schema_cluster.c */

const char *schema_cluster_prefix(struct arena *arena, const char *cluster);
const char *schema_format_key(struct arena *arena, const char *cluster);
/*
 * Adds reads to both branches: of @key, which a whole cluster has, and only if that is absent of
 * any one key of the cluster. etcd walks a whole span whatever the limit, which can take seconds.
 */
void schema_ask_or_any(struct etcd_txn *txn, const char *cluster, const char *key);
const char *schema_halted_key(struct arena *arena, const char *cluster);
/* @kind is "gen", "seq", "node/member" or "node/fence". */
const char *schema_node_key(struct arena *arena, const char *cluster, const char *kind,
			    const struct node_name *node);

const char *schema_format_value(struct arena *arena, const char *uuid);
/* 0; -EPROTONOSUPPORT for a newer version; -EINVAL. @version is set unless -EINVAL. */
int schema_parse_format(const struct etcd_kv *kv, unsigned *version, char uuid[UUID_TEXT_BYTES]);

/* A node's fencing generation, and the boot that it was last raised by or for. */
const char *schema_node_generation_value(struct arena *arena, uint64_t generation,
					 const struct identity *boot);
/* The same for a node that has been removed. */
const char *schema_removal_value(struct arena *arena, uint64_t generation,
				 const struct identity *boot);
/* For a generation that is readable. */
bool schema_is_removal(const struct etcd_kv *kv);
/* Takes either form, and leaves the node's name alone. */
bool schema_parse_node_generation(const struct etcd_kv *kv, uint64_t *generation,
				  struct identity *boot);

const char *schema_halted_value(struct arena *arena, const struct node_name *witness);
bool schema_parse_halted(const struct etcd_kv *kv, struct node_name *witness);

/* @run tells one start of a daemon from another. */
const char *schema_sequence_value(struct arena *arena, uint64_t sequence, uint64_t run);
bool schema_parse_sequence(const struct etcd_kv *kv, uint64_t *sequence);

/* The keys of the census and of its history: schema_census.c */

const char *schema_census_prefix(struct arena *arena, const char *cluster);
const char *schema_doom_key(struct arena *arena, const char *cluster,
			    const struct identity *victim);

const char *schema_member_value(struct arena *arena, const struct identity *identity,
				const char *version);
const char *schema_doom_value(struct arena *arena, const struct doom *doom);
const char *schema_fence_value(struct arena *arena, const struct node_name *fencer);
/* Adds a key under @prefix to the census. If it is unreadable, the census is damaged. */
bool schema_parse_census(const char *prefix, const struct etcd_kv *kv, struct census *census);

const char *schema_cause_text(enum doom_cause cause);
const char *schema_proof_text(enum fence_proof proof);
const char *schema_history_prefix(struct arena *arena, const char *cluster);
const char *schema_history_key(struct arena *arena, const char *cluster, int64_t number);
const char *schema_history_value(struct arena *arena, const struct fence_record *record);
/* Sets .number if the key alone is readable, and to 0 if not. */
bool schema_parse_history(const char *prefix, const struct etcd_kv *kv,
			  struct fence_record *record);

/* A lockspace's keys all start with its prefix, which the functions below call @space. */

const char *schema_space_prefix(struct arena *arena, const char *cluster, const char *name);

enum space_key { KEY_CLAIM, KEY_HOLD, KEY_JOURNAL, KEY_LVB, KEY_ROSTER, KEY_WAIT, KEY_UNKNOWN };

/* @key starts with @space. */
enum space_key schema_kind_of(const char *space, const char *key);
struct etcd_span schema_all_of(struct arena *arena, const char *space, enum space_key kind);
/* The roster and the waits, which are adjacent. */
struct etcd_span schema_watched(struct arena *arena, const char *space);

/* The roster's keys: schema_roster.c */

const char *schema_epoch_key(struct arena *arena, const char *space);
/* Adds a key to a roster that started zeroed. If it is unreadable, the roster is damaged. */
bool schema_parse_roster(const char *space, const struct etcd_kv *kv, struct roster *roster);
/* @kind is "slot", "present" or "recovery". */
const char *schema_slot_key(struct arena *arena, const char *space, const char *kind,
			    unsigned slot);
bool schema_is_presence(const char *space, const char *key);
struct etcd_span schema_barriers(struct arena *arena, const char *space);
/* @joiner is for a JOIN only, which is also a roll call. */
struct etcd_txn *schema_roster_txn(struct arena *arena, const char *space,
				   const struct roster_change *change, const struct tenant *joiner);
/* With a @called of 0 it is a roll call; else an answer, by one that last called then. */
struct etcd_txn *schema_presence_txn(struct arena *arena, const char *space, unsigned slot,
				     int64_t called);

/* The keys of locks: schema_lock.c */

const char *schema_mode_text(unsigned mode);
const char *schema_type_text(unsigned type);

/* All keys of this kind for @name start with this. For a claim, @name is the range. */
const char *schema_name_prefix(struct arena *arena, const char *space, enum space_key kind,
			       struct etlm_name name);
/* All holds or waits in the range. */
struct etcd_span schema_range_span(struct arena *arena, const char *space, enum space_key kind,
				   struct etlm_name range);
const char *schema_wait_key(struct arena *arena, const char *space, const struct lock_wait *wait);
/* The key of a claim, or of a wait on a whole name. */
const char *schema_owned_key(struct arena *arena, const char *space, enum space_key kind,
			     struct etlm_name name, const struct node_name *node);
/* Without @node: what all holds in that mode start with. */
const char *schema_hold_key(struct arena *arena, const char *space, struct etlm_name name,
			    unsigned mode, const struct node_name *node);

/* Says that the volume has this journal: GFS2 cannot recover a slot that has none. */
const char *schema_journal_key(struct arena *arena, const char *space, uint64_t journal);
#define SCHEMA_JOURNAL_VALUE "exists"
bool schema_parse_journal(const char *space, const struct etcd_kv *kv, uint64_t *journal);

const char *schema_hold_value(struct arena *arena, uint64_t request);
const char *schema_wait_value(struct arena *arena, const struct lock_wait *wait);
const char *schema_lvb_value(struct arena *arena, const struct etlm_lvb *lvb);
const char *schema_claim_value(struct arena *arena, const struct etlm_claim *claim);
const char *schema_file_claim_value(struct arena *arena, const struct etlm_extents *bytes);

enum parsed {
	PARSED,
	/* About a known name, but unreadable. The result stands in the way of every request. */
	PARSED_DAMAGED,
	PARSED_NAMELESS,
};

enum parsed schema_parse_hold(const char *space, const struct etcd_kv *kv, struct lock_hold *hold);
enum parsed schema_parse_wait(const char *space, const struct etcd_kv *kv, struct lock_wait *wait);
enum parsed schema_parse_lvb(const char *space, const struct etcd_kv *kv, struct etlm_lvb *lvb);
enum parsed schema_parse_claim(const char *space, const struct etcd_kv *kv, struct etlm_name *range,
			       struct lock_claim *claim);
enum parsed schema_parse_file_claim(struct arena *arena, const char *space,
				    const struct etcd_kv *kv, struct etlm_name *file,
				    struct file_claim *claim);

#endif
