/* SPDX-License-Identifier: Apache-2.0 */
/* Takes one kind of comparison out of every transaction, to show that the checks would notice. */
#ifndef ETLM_TEST_SIM_SABOTAGE_H
#define ETLM_TEST_SIM_SABOTAGE_H

#include "etcd/transport.h"

struct sabotage {
	enum etcd_test test;
	const char *key; /* a part of it */
	/*
	 * Parts of keys, between spaces, that the same transaction compares or writes. With '=', it
	 * writes one; with '!', it does neither.
	 */
	const char *beside;
};

/* NULL for none. */
extern const struct sabotage *sabotage;

void sabotage_install(struct etcd_transport *transport);

#endif
