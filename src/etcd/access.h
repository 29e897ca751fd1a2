/* SPDX-License-Identifier: Apache-2.0 */
/* How a client gets at an etcd. All zeros means plain text, with no user and no prefix. */
#ifndef ETLM_ETCD_ACCESS_H
#define ETLM_ETCD_ACCESS_H

#include <stdbool.h>

/* Files are named, not read, so that they can be replaced while a program runs. */
struct etcd_access {
	const char *ca; /* turns TLS on */
	const char *cert, *key;
	const char *user, *password_file;
	const char *prefix; /* goes before every key */
	bool discover;	    /* also use the client addresses of etcd's other voters */
};

#endif
