// SPDX-License-Identifier: Apache-2.0
#include "sim/sabotage.h"

#include <string.h>

const struct sabotage *sabotage;

static void (*honest_txn)(struct etcd_transport *, const struct etcd_txn *, etcd_reply_fn *,
			  void *);

static bool mentions(const struct etcd_txn *txn, const char *part)
{
	for (const struct etcd_compare *compare = txn->compares; compare; compare = compare->next)
		if (strstr(compare->span.key, part))
			return true;
	for (const struct etcd_op *op = txn->then.first; op; op = op->next)
		if (op->kind == ETCD_PUT && strstr(op->span.key, part))
			return true;
	return false;
}

static void strip(struct etcd_txn *txn)
{
	const char *beside = sabotage->beside;
	bool applies =
		!beside || (beside[0] == '!' ? !mentions(txn, beside + 1) : mentions(txn, beside));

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
