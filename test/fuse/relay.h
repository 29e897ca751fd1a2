/* SPDX-License-Identifier: Apache-2.0 */
/* A way to the test's etcd, on loopback and in a process of its own, that can be made to stall. */
#ifndef ETLM_TEST_FUSE_RELAY_H
#define ETLM_TEST_FUSE_RELAY_H

enum relay_passes {
	RELAY_ALL,
	RELAY_LEASES, /* as a member that is stuck: no read, commit or watch gets through */
	RELAY_NOTHING,
};

/* Returns the options that make a mount use it. It ends with the test. */
const char *relay_start(void);
/* What it does not pass is lost. */
void relay_set(enum relay_passes passes);

#endif
