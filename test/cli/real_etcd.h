/* SPDX-License-Identifier: Apache-2.0 */
/* The real etcd that a test points etlm at. */
#ifndef ETLM_TEST_CLI_REAL_ETCD_H
#define ETLM_TEST_CLI_REAL_ETCD_H

#include "support/etcd_cluster.h"

/* The longest that a configuration allows, so that no test depends on the machine's speed. */
#define REAL_ETCD_TIMEOUT_MS 60000

/* Also writes the workspace's configuration, with all members as endpoints. */
struct etcd_cluster *real_etcd_start(size_t member_count);
/* Does nothing if none runs. */
void real_etcd_stop(void);

/* Takes keys and values in turn, up to a NULL. Both are Go strings: \xNN stands for any byte. */
void real_etcd_put(const char *const *pairs);
/* Writes the keys @prefix, a number in 16 hex digits, @suffix. */
void real_etcd_put_many(const char *prefix, size_t count, const char *suffix, const char *value);

/* A line "key: value @revision" for every key. The first write has revision 2. */
const char *real_etcd_dump(void);

#endif
