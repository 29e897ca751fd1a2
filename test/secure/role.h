/* SPDX-License-Identifier: Apache-2.0 */
/* The user and the role of docs/etcd.md, made by the very commands that it prints. */
#ifndef ETLM_TEST_SECURE_ROLE_H
#define ETLM_TEST_SECURE_ROLE_H

#include "support/etcd_cluster.h"

#define ROLE_USER "etlm"
#define ROLE_PASSWORD "c0rrect-h0rse-\xc3\xa9"
#define AS_ROOT "--user=root:root"

/* @keys stands in for the manual's /etlm/mycluster/. Also turns authentication on. */
void role_enforce(struct etcd_cluster *cluster, const char *keys);

#endif
