/* SPDX-License-Identifier: Apache-2.0 */
/* A loopback relay to etcd that passes the founding write on and loses the reply to it. */
#ifndef ETLM_TEST_CLI_RELAY_H
#define ETLM_TEST_CLI_RELAY_H

/* Returns the endpoint to use in place of @endpoint. It loses the first @losses such replies. */
const char *relay_start(const char *endpoint, unsigned losses);
/* Moves whatever bytes are waiting. */
void relay_turn(void);
/* Returns how many replies it has lost. */
unsigned relay_stop(void);

#endif
