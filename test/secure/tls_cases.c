// SPDX-License-Identifier: Apache-2.0
#include <netdb.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "secure/fixture.h"

static const char *by_name(size_t member)
{
	return arena_printf(arena, "localhost%s", strchr(member_address(member), ':'));
}

START_TEST(every_call_works_over_mutual_tls_by_address_and_by_name)
{
	struct watcher *watcher;
	int64_t lease;

	use_tls();
	start_etcd(1, NULL);
	watcher = watcher_start(everything, 1);
	put("a", "1");
	ck_assert_str_eq(watcher_await(watcher, 1), "a=1@2");
	lease = lease_grant(600).lease;
	ck_assert_int_eq(lease_renew(lease).ttl_s, 600);
	ck_assert_int_eq(lease_renew(lease).ttl_s, 600);

	/* A chain, saved by an editor on Windows. */
	pki_issue("middle", (struct pki_order){ "ca", .is_ca = true });
	pki_issue("client", (struct pki_order){ .issuer = "middle" });
	workspace_write(credentials.cert,
			arena_printf(arena, "\xef\xbb\xbf%s\r\n%s", file_text(credentials.cert),
				     file_text(pki_cert("middle"))));
	connect_to(by_name(0));
	/* Many records, and more than a socket takes at once. */
	put("b", filler(1400000));
	ck_assert_uint_eq(strlen(txn_run(txn_get(etcd_key("b"))).text),
			  1400000 + strlen("then([b=@3])"));
}
END_TEST

static void expect_no_way_in(const char *address, const char *part)
{
	connect_to(address);
	expect_failure(-EAGAIN, part);
}

START_TEST(each_handshake_that_fails_says_why_and_applies_nothing)
{
	struct etcd_access good;

	use_tls();
	start_etcd(1, NULL);
	good = credentials;
	pki_issue("other-ca", (struct pki_order){ 0 });
	pki_issue("stranger", (struct pki_order){ .issuer = "other-ca" });

	credentials.ca = pki_cert("other-ca");
	expect_no_way_in(member_address(0),
			 arena_printf(arena, "not trusted by the CA in %s", credentials.ca));
	credentials = (struct etcd_access){ .ca = good.ca };
	expect_no_way_in(member_address(0), "etcd demands a client certificate");
	credentials.cert = pki_cert("stranger");
	credentials.key = pki_key("stranger");
	expect_no_way_in(member_address(0), arena_printf(arena, "refused the client certificate %s",
							 credentials.cert));
	ck_assert_str_eq(lease_renew(1).text, "EAGAIN");

	/* etcd reads its own certificate for each connection. */
	credentials = good;
	pki_issue("server", (struct pki_order){ "ca", .hosts = LOOPBACK_HOSTS, .age_days = 2 });
	expect_no_way_in(member_address(0), "etcd's certificate, or that of its CA, has expired");
	pki_issue("server", (struct pki_order){ "ca", .hosts = "IP:127.0.0.2,DNS:localhost" });
	expect_no_way_in(member_address(0), "etcd's certificate does not name 127.0.0.1");
	pki_issue("server", (struct pki_order){ "ca", .hosts = "IP:127.0.0.1,DNS:other.invalid" });
	expect_no_way_in(by_name(0), "etcd's certificate does not name localhost");
	pki_issue("server", (struct pki_order){ "ca", "localhost", .hosts = "IP:127.0.0.1" });
	expect_no_way_in(by_name(0), "etcd's certificate does not name localhost");

	connect_to(member_address(0));
	expect_keys("");
	etcd_cluster_kill(backend->cluster, 0);
	expect_no_way_in(member_address(0), "connection refused");
}
END_TEST

START_TEST(certificate_needs_only_the_name_and_may_have_a_larger_curve)
{
	use_tls();
	start_etcd(1, NULL);
	pki_issue("server", (struct pki_order){ "ca", .hosts = "DNS:localhost" });
	connect_to(by_name(0));
	put("a", "1");
	pki_issue("server", (struct pki_order){ "ca", .hosts = LOOPBACK_HOSTS, .curve = "P-384" });
	connect_to(by_name(0));
	put("a", "2");
}
END_TEST

typedef int resolver_fn(const char *host, const char *port, const struct addrinfo *hints,
			struct addrinfo **found);

resolver_fn real_resolver __asm__("__real_getaddrinfo"), resolver __asm__("__wrap_getaddrinfo");

/* With its dot, the name would go to a name server. */
int resolver(const char *host, const char *port, const struct addrinfo *hints,
	     struct addrinfo **found)
{
	return real_resolver(!strcmp(host, "localhost.") ? "localhost" : host, port, hints, found);
}

START_TEST(final_dot_is_no_part_of_the_name)
{
	use_tls();
	start_etcd(1, NULL);
	connect_to(arena_printf(arena, "localhost.%s", strchr(member_address(0), ':')));
	put("a", "1");
}
END_TEST

START_TEST(etcd_in_plain_text_gets_no_request_when_tls_is_asked_for)
{
	start_etcd(1, NULL);
	use_tls();
	expect_no_way_in(member_address(0), "does etcd serve https there?");
	credentials = (struct etcd_access){ 0 };
	connect_to(member_address(0));
	expect_keys("");
}
END_TEST

static void expect_bad_file(const char *path, const char *cause)
{
	expect_failure(-EAGAIN, arena_printf(arena, "%s: %s", path, cause));
	remove(path);
	issue_certificates();
}

START_TEST(bad_file_is_named_with_its_cause)
{
	const char *ca, *cert, *key;

	use_tls();
	start_mock();
	ca = credentials.ca, cert = credentials.cert, key = credentials.key;

	unlink(ca);
	expect_bad_file(ca, "No such file or directory");
	ck_assert(!unlink(ca) && !mkfifo(ca, 0600));
	expect_bad_file(ca, "not a regular file");
	workspace_write(ca, "");
	expect_bad_file(ca, "empty");
	workspace_write(ca, file_text(key));
	expect_bad_file(ca, "holds no PEM certificate");
	workspace_write(ca, arena_printf(arena, "%s%.200s", file_text(ca), file_text(cert)));
	expect_bad_file(ca, "a certificate is cut short");
	ck_assert_int_eq(truncate(ca, 2 << 20), 0);
	expect_bad_file(ca, "larger than 1 MiB");

	ck_assert_int_eq(truncate(cert, 200), 0);
	expect_bad_file(cert, "a certificate is cut short");
	pki_issue("client", (struct pki_order){ "ca", .age_days = 2 });
	expect_bad_file(cert, "the certificate has expired");
	pki_issue("client", (struct pki_order){ "ca", .age_days = -2 });
	expect_bad_file(cert, "the certificate is not yet valid");

	ck_assert_int_eq(truncate(key, 100), 0);
	expect_bad_file(key, "holds no whole PEM private key");
	workspace_write(key, "-----BEGIN ENCRYPTED PRIVATE KEY-----\nAAAA\n"
			     "-----END ENCRYPTED PRIVATE KEY-----\n");
	expect_bad_file(key, "the key has a passphrase");
	workspace_write(key, file_text(pki_key("root")));
	expect_bad_file(key, arena_printf(arena, "not the key of %s", cert));
}
END_TEST

START_TEST(replaced_files_serve_from_the_next_connection_and_half_of_them_only_stalls)
{
	const char *old_key, *new_key;
	struct watcher *watcher;

	use_tls();
	start_etcd(1, NULL);
	watcher = watcher_start(everything, 1);
	put("a", "1");

	old_key = file_text(credentials.key);
	issue_certificates();
	new_key = file_text(credentials.key);
	workspace_write(credentials.key, old_key);
	put("a", "2");
	ck_assert_str_eq(watcher_await(watcher, 2), "a=1@2 a=2@3");

	restart_member(0);
	watcher_await_end(watcher);
	expect_failure(-EAGAIN, "client.key: not the key of");
	workspace_write(credentials.key, new_key);
	expect_keys("a=2@3");
}
END_TEST

START_TEST(name_in_the_certificate_is_the_user_and_an_idle_client_picks_up_a_new_one)
{
	struct answer answer;

	use_tls();
	start_etcd(1, NULL);
	role_enforce(backend->cluster, GRANTED);
	put(GRANTED, "1");
	CTL("role", "add", "other");
	put(GRANTED, "2");
	expect_txn(txn_put(OUTSIDE, ""), "EINVAL");

	pki_issue("client", (struct pki_order){ "ca", .common_name = "nobody" });
	restart_member(0);
	answer = txn_persist(txn_put(GRANTED, "3"));
	ck_assert_str_eq(answer.text, "EINVAL");
	assert_contains(answer.error, "permission denied; check the user's role");
}
END_TEST

START_TEST(transport_may_close_while_it_reads_its_files_or_shakes_hands)
{
	use_tls();
	use_password(ROLE_PASSWORD);
	credentials.discover = true;
	start_etcd(1, NULL);
	for (unsigned turns = 0; turns < 12; turns++) {
		struct answer *answer = txn_start(txn_get(everything));
		bool was_done;

		for (unsigned i = 0; i < turns && !answer->done; i++)
			backend->step(backend);
		was_done = answer->done;
		backend->transport->close(backend->transport);
		backend->transport = NULL;
		uv_run(backend->loop, UV_RUN_DEFAULT);
		ck_assert(answer->done == was_done);
		connect_to(member_address(0));
	}
}
END_TEST

void add_tls_cases(TCase *tcase)
{
	tcase_add_test(tcase, every_call_works_over_mutual_tls_by_address_and_by_name);
	tcase_add_test(tcase, each_handshake_that_fails_says_why_and_applies_nothing);
	tcase_add_test(tcase, certificate_needs_only_the_name_and_may_have_a_larger_curve);
	tcase_add_test(tcase, final_dot_is_no_part_of_the_name);
	tcase_add_test(tcase, etcd_in_plain_text_gets_no_request_when_tls_is_asked_for);
	tcase_add_test(tcase, bad_file_is_named_with_its_cause);
	tcase_add_test(tcase,
		       replaced_files_serve_from_the_next_connection_and_half_of_them_only_stalls);
	tcase_add_test(tcase,
		       name_in_the_certificate_is_the_user_and_an_idle_client_picks_up_a_new_one);
	tcase_add_test(tcase, transport_may_close_while_it_reads_its_files_or_shakes_hands);
}
