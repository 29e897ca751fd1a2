/* SPDX-License-Identifier: Apache-2.0 */
/* Sorts a dossier by lock, and links each holder to the lock that it waits for. No I/O. */
#ifndef ETLM_CLI_INSPECT_CHAIN_GRAPH_H
#define ETLM_CLI_INSPECT_CHAIN_GRAPH_H

#include <uthash.h>

#include "cli/inspect/dossier.h"

/* A process; or a node, where no process is known. */
struct party {
	const struct node_name *node;
	const struct use *use;	     /* NULL if only etcd tells of it */
	const struct record *record; /* if only etcd tells of it; else NULL */
	struct etlm_extent bytes;
	bool claims;

	/* For a holder. */
	const struct use *glock; /* its node's, or NULL */
	struct knot *awaited;	 /* or NULL */
	const struct party *as_waiter;
	int mark; /* for the user */
};

struct parties {
	struct party *items;
	size_t count;
	json_int_t more; /* that their nodes left out */
};

struct knot {
	struct lock_id id;
	struct parties waiters, holders;
	int64_t waited_ms; /* the longest, or UNKNOWN_MS */
	bool waits_in_etcd;
	bool is_subject;
	bool shown, has_dependant; /* for the user */
	UT_hash_handle hh;
};

/*
 * A lock keeps the holders that may be in a waiter's way; one that @subject asks about keeps all.
 * The result is a hash table, and points into the dossier.
 */
struct knot *knots_build(const struct dossier *dossier, const struct question *subject);
void knots_free(struct knot *knots);

/* Whether GFS2 holds it to keep the volume frozen. */
bool knot_is_freeze(const struct knot *knot);
bool party_blocks(const struct knot *knot, const struct party *holder, const struct party *waiter);
/* NULL if it has not answered. */
const struct evidence *evidence_of(const struct dossier *dossier, const struct node_name *node);

#endif
