/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Keeps etcd's history from filling its quota. Compaction affects every user of that etcd, so it
 * starts only once a quarter of the quota is in use, and leaves the last five minutes. From half of
 * the quota on, one that is younger leaves as much as it has seen, and at least a minute. Every
 * node runs one: whoever comes second is refused, and that changes nothing.
 */
#ifndef ETLM_NODE_COMPACTOR_H
#define ETLM_NODE_COMPACTOR_H

#include "etcd/transport.h"

#define MINUTE_MS 60000
#define COMPACTOR_KEPT_MINUTES 5

/* The transport's thread owns it, and it must live until the transport is closed. */
struct compactor {
	struct etcd_transport *transport;
	uint64_t quota_bytes, used_bytes;
	enum { COMPACTOR_RESTING, COMPACTOR_CALLING, COMPACTOR_ANSWERED } state;
	uint64_t next_ms;
	/* Newest first, at least a minute apart; 0 where there is none yet. */
	int64_t revisions[COMPACTOR_KEPT_MINUTES + 1];
	int64_t asked, compacted;
	bool warned;
};

void compactor_init(struct compactor *compactor, struct etcd_transport *transport,
		    uint64_t quota_bytes);

/* Call it after each of the transport's callbacks, and at the time that it returns. */
uint64_t compactor_poll(struct compactor *compactor, uint64_t now_ms);

/* For a user that decides by itself when to compact. It keeps .used_bytes up to date. */
void compactor_warn_if_nearly_full(struct compactor *compactor);
void compactor_note_compaction(struct compactor *compactor, int64_t revision,
			       const struct etcd_reply *reply);

#endif
