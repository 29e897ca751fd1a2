// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/must.h"

struct tls {
	struct arena *arena;
	struct tls_files *files;
	const char *host;
	SSL *ssl;
	const char *problem;
	bool heard, refused;
};

struct tls *tls_new(struct tls_files *files, const char *host)
{
	struct arena *arena = arena_new();
	struct tls *tls = arena_alloc(arena, sizeof(*tls));
	BIO *in = BIO_new(BIO_s_mem()), *out = BIO_new(BIO_s_mem());

	*tls = (struct tls){ .arena = arena,
			     .files = tls_files_get(files),
			     .host = arena_copy_text(arena, host),
			     .ssl = SSL_new(files->context) };
	ASSERT(tls->ssl && in && out);
	SSL_set_bio(tls->ssl, in, out);
	SSL_set_hostflags(tls->ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
					    X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
	if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls->ssl), tls->host))
		ASSERT(SSL_set1_host(tls->ssl, tls->host) &&
		       SSL_set_tlsext_host_name(tls->ssl, tls->host));
	SSL_connect(tls->ssl);
	return tls;
}

void tls_free(struct tls *tls)
{
	if (!tls)
		return;
	SSL_free(tls->ssl);
	tls_files_put(tls->files);
	arena_free(tls->arena);
}

void tls_take(struct tls *tls, const void *bytes, size_t size)
{
	ASSERT(BIO_write(SSL_get_rbio(tls->ssl), bytes, (int)size) == (int)size);
}

size_t tls_give(struct tls *tls, void *buffer, size_t size)
{
	return BIO_read_ex(SSL_get_wbio(tls->ssl), buffer, size, &size) ? size : 0;
}

static const char *explain_distrust(struct tls *tls, long verdict)
{
	switch (verdict) {
	case X509_V_ERR_HOSTNAME_MISMATCH:
	case X509_V_ERR_IP_ADDRESS_MISMATCH:
		return arena_printf(tls->arena, "etcd's certificate does not name %s", tls->host);
	case X509_V_ERR_CERT_HAS_EXPIRED:
		return "etcd's certificate, or that of its CA, has expired";
	case X509_V_ERR_CERT_NOT_YET_VALID:
		return "etcd's certificate, or that of its CA, is not yet valid; check the clock";
	default:
		return arena_printf(tls->arena,
				    "etcd's certificate is not trusted by the CA in %s (%s)",
				    tls->files->access->ca, X509_verify_cert_error_string(verdict));
	}
}

static bool alert_is_about_our_certificate(int alert)
{
	return (alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) ||
	       alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_CERTIFICATE_REQUIRED;
}

static const char *explain_refusal(struct tls *tls)
{
	if (!tls->files->cert)
		return "etcd demands a client certificate; set [etcd] cert and key";
	return arena_printf(tls->arena,
			    "etcd refused the client certificate %s; it needs a CA that etcd "
			    "trusts, and the clientAuth usage",
			    tls->files->access->cert);
}

static void tls_note_failure(struct tls *tls)
{
	unsigned long error = ERR_peek_error();
	long verdict = SSL_get_verify_result(tls->ssl);
	const char *reason = ERR_reason_error_string(error);

	tls->refused = !tls->heard &&
		       alert_is_about_our_certificate(ERR_GET_REASON(error) - SSL_AD_REASON_OFFSET);
	if (verdict != X509_V_OK)
		tls->problem = explain_distrust(tls, verdict);
	else if (tls->refused)
		tls->problem = explain_refusal(tls);
	else if (ERR_GET_REASON(error) == SSL_R_WRONG_VERSION_NUMBER)
		tls->problem = "the answer is not TLS; does etcd serve https there?";
	else
		tls->problem = arena_printf(tls->arena, "TLS: %s", reason ? reason : "closed");
	ERR_clear_error();
}

ssize_t tls_read(struct tls *tls, void *buffer, size_t size)
{
	/* Whatever else uses OpenSSL on this thread may have left errors behind. */
	ERR_clear_error();
	if (SSL_read_ex(tls->ssl, buffer, size, &size)) {
		tls->heard = true;
		return (ssize_t)size;
	}
	if (SSL_get_error(tls->ssl, 0) == SSL_ERROR_WANT_READ)
		return 0;
	tls_note_failure(tls);
	return -1;
}

bool tls_is_established(const struct tls *tls)
{
	return SSL_is_init_finished(tls->ssl);
}

bool tls_write(struct tls *tls, const void *bytes, size_t size)
{
	if (!tls->problem && !SSL_write_ex(tls->ssl, bytes, size, &size))
		tls_note_failure(tls);
	return !tls->problem;
}

const char *tls_problem(const struct tls *tls)
{
	return tls->problem;
}

bool tls_was_refused(const struct tls *tls)
{
	return tls->refused;
}
