// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/tls_files.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/must.h"
#include "etcd/grpc/access_file.h"

/* Without one, OpenSSL would ask at the terminal. */
#define EMPTY_PASSPHRASE ""

/*
 * gRPC's threads may still use OpenSSL while the program exits. Only its first user can say so,
 * and that might be libcurl or the maker of certificates.
 */
static __attribute__((constructor)) void openssl_outlive_main(void)
{
	ASSERT(OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL));
}

static BIO *text_open(const char *text)
{
	BIO *bio = BIO_new_mem_buf(text, -1);

	ASSERT(bio);
	return bio;
}

typedef const char *use_certificate_fn(SSL_CTX *context, X509 *certificate, bool first);

static const char *trust(SSL_CTX *context, X509 *certificate, bool first)
{
	(void)first;
	ASSERT(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate));
	return NULL;
}

/* etcd would refuse a certificate that is out of date, but not say why. */
static const char *present(SSL_CTX *context, X509 *certificate, bool first)
{
	if (first && X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0)
		return "the certificate has expired";
	if (first && X509_cmp_current_time(X509_get0_notBefore(certificate)) > 0)
		return "the certificate is not yet valid; check the clock";
	if (first ? SSL_CTX_use_certificate(context, certificate)
		  : SSL_CTX_add1_chain_cert(context, certificate))
		return NULL;
	return "the certificate's key or signature is too weak";
}

static const char *load_certificates(struct tls_files *files, const char *path, const char **text,
				     use_certificate_fn *use)
{
	const char *problem = access_file_read(files->arena, path, text);
	X509 *certificate;
	size_t count = 0;
	BIO *bio;

	if (problem)
		return problem;
	bio = text_open(*text);
	while (!problem && (certificate = PEM_read_bio_X509(bio, NULL, NULL, EMPTY_PASSPHRASE))) {
		problem = use(files->context, certificate, !count++);
		X509_free(certificate);
	}
	BIO_free(bio);
	if (!problem && ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
		problem = "a certificate is cut short or damaged";
	if (!problem && !count)
		problem = "holds no PEM certificate";
	return problem ? arena_printf(files->arena, "%s: %s", path, problem) : NULL;
}

static const char *load_key(struct tls_files *files)
{
	const struct etcd_access *access = files->access;
	const char *problem = access_file_read(files->arena, access->key, &files->key);
	EVP_PKEY *key;
	BIO *bio;

	if (problem)
		return problem;
	bio = text_open(files->key);
	key = PEM_read_bio_PrivateKey(bio, NULL, NULL, EMPTY_PASSPHRASE);
	BIO_free(bio);
	if (!key && strstr(files->key, "ENCRYPTED"))
		problem = "the key has a passphrase; store it without one";
	else if (!key)
		problem = "holds no whole PEM private key";
	else if (!SSL_CTX_use_PrivateKey(files->context, key) ||
		 !SSL_CTX_check_private_key(files->context))
		problem = arena_printf(files->arena, "not the key of %s", access->cert);
	EVP_PKEY_free(key);
	return problem ? arena_printf(files->arena, "%s: %s", access->key, problem) : NULL;
}

struct tls_files *tls_files_load(const struct etcd_access *access)
{
	static const unsigned char protocols[] = { 2, 'h', '2' };
	struct arena *arena = arena_new();
	struct tls_files *files = arena_alloc(arena, sizeof(*files));

	*files = (struct tls_files){ .access = access,
				     .context = SSL_CTX_new(TLS_client_method()),
				     .arena = arena,
				     .references = 1 };
	ASSERT(files->context);
	ASSERT(SSL_CTX_set_min_proto_version(files->context, TLS1_2_VERSION));
	ASSERT(SSL_CTX_set_alpn_protos(files->context, protocols, sizeof(protocols)) == 0);
	SSL_CTX_set_verify(files->context, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_options(files->context, SSL_OP_NO_RENEGOTIATION);

	files->problem = load_certificates(files, access->ca, &files->ca, trust);
	if (!files->problem && access->cert)
		files->problem = load_certificates(files, access->cert, &files->cert, present);
	if (!files->problem && access->cert)
		files->problem = load_key(files);
	/* The thread is the pool's, and would keep OpenSSL's errors for ever. */
	OPENSSL_thread_stop();
	return files;
}

struct tls_files *tls_files_get(struct tls_files *files)
{
	if (files)
		files->references++;
	return files;
}

void tls_files_put(struct tls_files *files)
{
	if (!files || --files->references)
		return;
	SSL_CTX_free(files->context);
	arena_free(files->arena);
}
