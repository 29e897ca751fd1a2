/* SPDX-License-Identifier: Apache-2.0 */
/* What the cases share: a workspace, a backend, and the access that the next transport gets. */
#ifndef ETLM_TEST_SECURE_FIXTURE_H
#define ETLM_TEST_SECURE_FIXTURE_H

#include <errno.h>

#include "cli/workspace.h"
#include "secure/pki.h"
#include "secure/role.h"
#include "support/mock_etcd.h"
#include "transport/client.h"

#define LOOPBACK_HOSTS "IP:127.0.0.1,DNS:localhost"
/* What the role is granted: it holds all that the tests write, but for OUTSIDE. */
#define GRANTED "k"
#define OUTSIDE "z"
#define granted etcd_prefix(arena, GRANTED)

extern struct etcd_access credentials;
/* The warnings that the transport has logged, a line each. */
extern const char *warnings;

void fixture_setup(void);
void fixture_teardown(void);

/* Issues "ca", and under it "server", "root" and "client", whose CN is the role's user. */
void issue_certificates(void);
/* Puts those into the credentials. The etcd that starts after this demands mutual TLS. */
void use_tls(void);
/* Puts the role's user into the credentials, with a file that holds @text. */
void use_password(const char *text);

/* Both leave a transport open to the first member alone. @flag is for etcd, or NULL. */
void start_etcd(size_t member_count, const char *flag);
struct mock_etcd *start_mock(void);

const char *member_address(size_t member);
void restart_member(size_t member);
/* Opens a new transport with the credentials as they are now. */
void connect_to(const char *address);
const char *file_text(const char *path);

#define CTL(...) etcd_cluster_ctl(backend->cluster, WORDS(__VA_ARGS__), NULL, 0)

/* A write fails with @status, and with @part in its error, which is returned. */
const char *expect_failure(int status, const char *part);

void add_tls_cases(TCase *tcase);
void add_login_cases(TCase *tcase);
void add_discovery_cases(TCase *tcase);
/* These have no part that depends on the carrier. */
void add_prefix_cases(TCase *tcase);
void add_shared_login_cases(TCase *tcase);
void add_shared_discovery_cases(TCase *tcase);
void add_command_cases(TCase *tcase);

#endif
