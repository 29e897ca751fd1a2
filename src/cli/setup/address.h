/* SPDX-License-Identifier: Apache-2.0 */
/* The IP address at which a node's etcd listens, in its usual text form. */
#ifndef ETLM_CLI_SETUP_ADDRESS_H
#define ETLM_CLI_SETUP_ADDRESS_H

#include "cli/setup/setup.h"

#define ADDRESS_OPTION                                                                             \
	{                                                                                          \
		"address", "IP", "where the other nodes reach this one"                            \
	}

/* @text, if it is an address of this machine. */
const char *address_check(struct setup *setup, const char *text);
bool address_is_own(struct arena *arena, const char *text);
/* The only one that this machine has; an IPv4 address counts before any IPv6 address. */
const char *address_find_only(struct setup *setup);
/* The one from which this machine reaches @endpoint, which is "IP:PORT". It sends nothing. */
const char *address_find_towards(struct setup *setup, const char *endpoint);

const char *address_with_port(struct arena *arena, const char *address, unsigned port);

#endif
