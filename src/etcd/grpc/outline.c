// SPDX-License-Identifier: Apache-2.0
/* An outline is two branches. Each is a byte for each operation, and then END. */
#include "etcd/grpc/outline.h"

/* NESTED is followed by that transaction's outline. */
enum { END, READ, WRITE, NESTED };

static size_t branch_size(const struct etcd_branch *branch)
{
	size_t size = branch->count + 1;

	for (const struct etcd_op *op = branch->first; op; op = op->next)
		size += op->kind == ETCD_NESTED ? outline_size(op->nested) : 0;
	return size;
}

size_t outline_size(const struct etcd_txn *txn)
{
	return branch_size(&txn->then) + branch_size(&txn->otherwise);
}

static char *branch_write(char *at, const struct etcd_branch *branch)
{
	for (const struct etcd_op *op = branch->first; op; op = op->next) {
		if (op->kind == ETCD_NESTED) {
			*at++ = NESTED;
			at = outline_write(at, op->nested);
		} else {
			*at++ = op->kind == ETCD_GET ? READ : WRITE;
		}
	}
	*at++ = END;
	return at;
}

char *outline_write(char *outline, const struct etcd_txn *txn)
{
	return branch_write(branch_write(outline, &txn->then), &txn->otherwise);
}

static const char *branch_skip(const char *at)
{
	while (*at != END)
		if (*at++ == NESTED)
			at = branch_skip(branch_skip(at));
	return at + 1;
}

/* Returns the end of the outline, or NULL. */
static const char *outline_match(const char *at, const Pb__TxnReply *reply)
{
	if (!reply->succeeded)
		at = branch_skip(at);
	for (size_t i = 0; at && i < reply->n_replies; i++) {
		const Pb__OpReply *op = reply->replies[i];

		if (*at++ != (op->get ? READ : op->nested ? NESTED : WRITE))
			return NULL;
		if (!op->get && op->nested)
			at = outline_match(at, op->nested);
	}
	if (!at || *at++ != END)
		return NULL;
	return reply->succeeded ? branch_skip(at) : at;
}

bool outline_fits(const char *outline, const Pb__TxnReply *reply)
{
	return outline_match(outline, reply);
}
