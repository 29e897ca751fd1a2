/* SPDX-License-Identifier: Apache-2.0 */
/* A loopback relay to etcd that passes a write on and loses the reply to it. */
#ifndef ETLM_TEST_CLI_RELAY_H
#define ETLM_TEST_CLI_RELAY_H

/*
 * Puts it between etlm and @endpoint. It loses the replies to the first @losses requests that
 * hold @marker.
 */
void relay_start(const char *endpoint, const char *marker, unsigned losses);
/* Has @action called just before the next such request is passed on. */
void relay_before_write(void (*action)(void));
/* Has @action called as the next reply is lost. */
void relay_on_loss(void (*action)(void));
/* Returns how many replies it has lost. */
unsigned relay_stop(void);

#endif
