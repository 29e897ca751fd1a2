/* SPDX-License-Identifier: Apache-2.0 */
/* What a key says of one node and one lock, in a form that is the same for all kinds. No I/O. */
#ifndef ETLM_CLI_INSPECT_RECORD_H
#define ETLM_CLI_INSPECT_RECORD_H

#include "etcd/schema.h"
#include "inspect/lock_id.h"

struct volume_keys {
	const char *name;
	const char *space; /* what the keys of its lockspace start with */
	const char *files; /* the same for its file system if it is etlmfs; else NULL */
};

enum record_kind { RECORD_HOLD, RECORD_CLAIM, RECORD_WAIT, RECORD_TRY, RECORD_KINDS };

struct record {
	struct lock_id id; /* for a claim on a range, the first of the range */
	struct node_name node;
	enum record_kind kind;
	struct etlm_extent bytes; /* the whole file, unless it is an fcntl lock */
	int64_t revision;
	/* For the lock of an etlmfs inode: whose request it was first for, and the Unix time. */
	uint32_t pid;
	uint64_t since_ms;
	bool confirmed; /* for the user */
};

extern const char *const record_kind_names[RECORD_KINDS];

/* @claim is set for a claim on a range, which comes in EX whatever its modes. */
typedef void record_fn(void *arg, const struct record *record, const struct etlm_claim *claim);

/*
 * Calls @take for each record in a hold, a claim or a wait of @volume. An answered wait has
 * none, but granted bytes count as claimed. Returns false for an unreadable key.
 */
bool record_parse(const struct volume_keys *volume, const struct etcd_kv *kv, record_fn *take,
		  void *arg);

static inline bool record_waits(const struct record *record)
{
	return record->kind >= RECORD_WAIT;
}

/* At the Unix time @now_ms; negative if the key does not tell. */
int64_t record_age_ms(const struct record *record, uint64_t now_ms);

/* {"first", "last"}, with null for the end of the file; null unless @id is an fcntl lock. */
json_t *bytes_to_json(const struct lock_id *id, struct etlm_extent bytes);

#endif
