/* SPDX-License-Identifier: Apache-2.0 */
/* A strict reader for keys and values. After one mismatch, all further reads fail. */
#ifndef ETLM_ETCD_SCAN_H
#define ETLM_ETCD_SCAN_H

#include "etcd/txn.h"

/* The text ends in a NUL at .end, and may hold others. */
struct scan {
	const char *next, *end;
	bool failed;
};

struct scan scan_key(const struct etcd_kv *kv, const char *prefix);
struct scan scan_value(const struct etcd_kv *kv);

/* Skips @text if it comes next. It is no failure if it does not. */
bool scan_accept(struct scan *scan, const char *text);
void scan_expect(struct scan *scan, const char *text);
/* The index of whichever word comes next; NULLs are passed over. */
unsigned scan_choice(struct scan *scan, const char *const *words, unsigned count);

uint64_t scan_decimal(struct scan *scan, uint64_t max);
/* @label, then a decimal. */
uint64_t scan_number(struct scan *scan, const char *label, uint64_t max);
/* Exactly @digits lower-case digits. */
uint64_t scan_hex(struct scan *scan, unsigned digits);
/* A name of letters, digits, '.', '-' and '_' that fits. */
void scan_name(struct scan *scan, char *name, size_t size);

/* @label, then printable text without spaces that fits and may be empty. */
void scan_field(struct scan *scan, const char *label, char *text, size_t size);

/* Whether all has been read, without a mismatch. */
bool scan_finished(const struct scan *scan);

#endif
