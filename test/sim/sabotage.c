// SPDX-License-Identifier: Apache-2.0
#include "sim/sabotage.h"

#include <string.h>

const struct sabotage *sabotage;

static void (*honest_txn)(struct etcd_transport *, const struct etcd_txn *, etcd_reply_fn *,
			  void *);

static bool has_part(const char *key, const char *part)
{
	return memmem(key, strlen(key), part, strcspn(part, " "));
}

static bool writes(const struct etcd_txn *txn, const char *part)
{
	for (const struct etcd_op *op = txn->then.first; op; op = op->next)
		if (op->kind == ETCD_PUT && has_part(op->span.key, part))
			return true;
	return false;
}

static bool mentions(const struct etcd_txn *txn, const char *part)
{
	for (const struct etcd_compare *compare = txn->compares; compare; compare = compare->next)
		if (has_part(compare->span.key, part))
			return true;
	return writes(txn, part);
}

static bool is_beside(const struct etcd_txn *txn, const char *parts)
{
	const char *space = strchr(parts, ' ');

	if (space && !is_beside(txn, space + 1))
		return false;
	if (parts[0] == '=')
		return writes(txn, parts + 1);
	return parts[0] == '!' ? !mentions(txn, parts + 1) : mentions(txn, parts);
}

static void strip(struct etcd_txn *txn)
{
	bool applies = !sabotage->beside || is_beside(txn, sabotage->beside);

	for (struct etcd_compare **link = &txn->compares; applies && *link;) {
		if ((*link)->test == sabotage->test && strstr((*link)->span.key, sabotage->key)) {
			*link = (*link)->next;
			txn->compare_count--;
		} else {
			link = &(*link)->next;
		}
	}
	for (struct etcd_op *op = txn->then.first; op; op = op->next)
		if (op->kind == ETCD_NESTED)
			strip(op->nested);
}

static void sabotaged_txn(struct etcd_transport *self, const struct etcd_txn *txn,
			  etcd_reply_fn *done, void *arg)
{
	strip((struct etcd_txn *)txn);
	honest_txn(self, txn, done, arg);
}

void sabotage_install(struct etcd_transport *transport)
{
	if (!sabotage)
		return;
	honest_txn = transport->txn;
	transport->txn = sabotaged_txn;
}
