/* SPDX-License-Identifier: Apache-2.0 */
/* A colocated cluster's certificate authority, and the certificates that it gives this node. */
#ifndef ETLM_CLI_SETUP_PKI_H
#define ETLM_CLI_SETUP_PKI_H

#include <sys/types.h>

#include "cli/setup/setup.h"

/* In the configuration's folder. */
#define PKI_FOLDER "pki"
#define PKI_CA_CERT PKI_FOLDER "/ca.crt"
#define PKI_CA_KEY PKI_FOLDER "/ca.key"
#define PKI_NODE_CERT PKI_FOLDER "/node.crt"
#define PKI_NODE_KEY PKI_FOLDER "/node.key"
#define PKI_ETCD_CERT PKI_FOLDER "/etcd.crt"
#define PKI_ETCD_KEY PKI_FOLDER "/etcd.key"

/* Up to a NULL. */
extern const char *const pki_files[];

/* As PEM. */
struct authority {
	const char *cert, *key;
};

struct authority pki_make_authority(struct setup *setup, const char *cluster);
/* Whether it can issue certificates now. */
bool pki_check_authority(struct setup *setup, const struct authority *authority);
bool pki_load_authority(struct setup *setup, struct authority *authority);
/* Refuses if this node has another. */
bool pki_save_authority(struct setup *setup, const struct authority *authority);

/*
 * Writes new certificates for etlm and for etcd, and returns the day on which they expire. A key
 * that is there is kept, so that a program which reads the pair meanwhile finds that it matches.
 */
const char *pki_issue(struct setup *setup, const char *node, const char *address, gid_t etcd_group);
bool pki_remove(struct setup *setup);

#endif
