/* SPDX-License-Identifier: Apache-2.0 */
/* The targets of the fuzzer, and what they share. A target reports a fault by aborting. */
#ifndef ETLM_TEST_FUZZ_FUZZ_H
#define ETLM_TEST_FUZZ_FUZZ_H

#include <string.h>

#include "base/must.h"
#include "etcd/txn.h"

/* @input is followed by a NUL, and by nothing else that may be read. */
typedef void fuzz_fn(struct arena *arena, const char *input, size_t size);

fuzz_fn fuzz_config, fuzz_control, fuzz_fs_keys, fuzz_inquiry, fuzz_invitation, fuzz_keys,
	fuzz_label, fuzz_lock_dumps, fuzz_netlink, fuzz_replies;

void fuzz_same(const char *formatted, const char *accepted, size_t size);
#define SAME_KEY(kv, text) fuzz_same(text, (kv)->key, (kv)->key_size)
#define SAME_VALUE(kv, text) fuzz_same(text, (kv)->value, (kv)->value_size)

/* Lines are keys, which get @prefix, and values in turn. A last key by itself is a deletion. */
void fuzz_each_kv(struct arena *arena, const char *prefix, const char *input, size_t size,
		  void (*take)(struct arena *arena, const struct etcd_kv *kv));
/* The path of a file in memory, which holds @input until the next call. */
const char *fuzz_file(const char *input, size_t size);

#endif
