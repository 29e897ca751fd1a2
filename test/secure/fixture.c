// SPDX-License-Identifier: Apache-2.0
#include "secure/fixture.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"

#define MAX_FLAGS 10

struct etcd_access credentials;
const char *warnings;

static struct mock_etcd *mock;

static void note_warning(enum log_level level, const char *line)
{
	(void)level;
	warnings = arena_printf(arena, "%s%s\n", warnings, line);
}

void fixture_setup(void)
{
	workspace_setup();
	client_setup(grpc_backend_new_bare());
	warnings = "";
	log_set_sink(note_warning, LOG_WARNING);
}

void fixture_teardown(void)
{
	ck_assert_ptr_null(strstr(warnings, ROLE_PASSWORD));
	if (mock)
		mock_etcd_stop(mock);
	client_teardown();
	workspace_teardown();
}

void issue_certificates(void)
{
	pki_issue("ca", (struct pki_order){ 0 });
	pki_issue("server", (struct pki_order){ "ca", .hosts = LOOPBACK_HOSTS });
	pki_issue("root", (struct pki_order){ .issuer = "ca" });
	pki_issue("client", (struct pki_order){ "ca", .common_name = ROLE_USER });
}

void use_tls(void)
{
	issue_certificates();
	credentials.ca = pki_cert("ca");
	credentials.cert = pki_cert("client");
	credentials.key = pki_key("client");
}

void use_password(const char *text)
{
	credentials.user = ROLE_USER;
	credentials.password_file = arena_printf(arena, "%s/password", workspace.folder);
	workspace_write(credentials.password_file, text);
	ck_assert_int_eq(chmod(credentials.password_file, 0640), 0);
}

void start_etcd(size_t member_count, const char *flag)
{
	const char **flags = arena_alloc(arena, MAX_FLAGS * sizeof(*flags));
	struct etcd_cluster_options options = { .flags = flags };

	*flags++ = "--bcrypt-cost=4";
	/* Each start waits for an election, which a sole voter cannot lose to a busy machine. */
	if (member_count == 1) {
		*flags++ = "--heartbeat-interval=10";
		*flags++ = "--election-timeout=50";
	}
	if (credentials.ca) {
		*flags++ = "--client-cert-auth";
		*flags++ = arena_printf(arena, "--trusted-ca-file=%s", pki_cert("ca"));
		*flags++ = arena_printf(arena, "--cert-file=%s", pki_cert("server"));
		*flags++ = arena_printf(arena, "--key-file=%s", pki_key("server"));
		options.access = (struct etcd_access){ .ca = pki_cert("ca"),
						       .cert = pki_cert("root"),
						       .key = pki_key("root") };
	}
	*flags = flag;
	backend->cluster = etcd_cluster_new_with(member_count, &options);
	connect_to(member_address(0));
}

struct mock_etcd *start_mock(void)
{
	mock = mock_etcd_start(backend->loop);
	connect_to(mock->address);
	return mock;
}

const char *member_address(size_t member)
{
	return etcd_cluster_endpoints(backend->cluster)[member];
}

void restart_member(size_t member)
{
	etcd_cluster_kill(backend->cluster, member);
	etcd_cluster_start(backend->cluster, member);
	etcd_cluster_await(backend->cluster, member);
	/* The transport's connection has closed long ago; let it notice. */
	uv_run(backend->loop, UV_RUN_NOWAIT);
}

void connect_to(const char *address)
{
	grpc_backend_aim(backend, &(struct etcd_grpc_options){ &address, 1, PATIENT_DEADLINE_MS,
							       &credentials });
}

const char *file_text(const char *path)
{
	char *text = arena_alloc(arena, BUFSIZ);
	FILE *file = fopen(path, "re");

	ck_assert_ptr_nonnull(file);
	ck_assert_uint_lt(fread(text, 1, BUFSIZ, file), BUFSIZ);
	fclose(file);
	return text;
}

const char *expect_failure(int status, const char *part)
{
	struct answer answer = txn_run(txn_put(GRANTED "-failed", ""));

	ck_assert_msg(answer.status == status, "%s (%s), but expected \"%s\"", answer.text,
		      answer.error ? answer.error : "", part);
	assert_contains(answer.error, part);
	ck_assert_ptr_null(strstr(answer.error, ROLE_PASSWORD));
	return answer.error;
}
