// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/pki.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <unistd.h>

#include "base/must.h"
#include "cli/setup/store.h"

/*
 * An expired certificate stalls the cluster, and a short life would protect nothing: whoever can
 * read a node's key can read the authority's beside it.
 */
#define AUTHORITY_DAYS (50 * 365)
#define CERTIFICATE_DAYS (10 * 365)
#define CLOCK_SKEW_DAYS 2
#define SERIAL_BITS 127
#define CURVE "P-256"
/* Stands for a passphrase, so that OpenSSL asks the terminal for none. */
#define NO_PASSPHRASE ""

const char *const pki_files[] = { PKI_NODE_CERT, PKI_NODE_KEY, PKI_ETCD_CERT, PKI_ETCD_KEY,
				  PKI_CA_CERT,	 PKI_CA_KEY,   NULL };

struct signer {
	X509 *cert;
	EVP_PKEY *key;
};

static const char *take_pem(struct arena *arena, BIO *bio)
{
	char *bytes;
	long size = BIO_get_mem_data(bio, &bytes);
	const char *text = arena_copy(arena, bytes, (size_t)size);

	BIO_free(bio);
	return text;
}

static const char *key_to_pem(struct arena *arena, const EVP_PKEY *key)
{
	BIO *bio = BIO_new(BIO_s_mem());

	ASSERT(bio && PEM_write_bio_PrivateKey(bio, key, NULL, NULL, 0, NULL, NULL));
	return take_pem(arena, bio);
}

static EVP_PKEY *key_from_pem(const char *text)
{
	BIO *bio = BIO_new_mem_buf(text, -1);
	EVP_PKEY *key = PEM_read_bio_PrivateKey(bio, NULL, NULL, NO_PASSPHRASE);

	BIO_free(bio);
	return key;
}

static struct signer signer_open(const struct authority *authority)
{
	BIO *bio = BIO_new_mem_buf(authority->cert, -1);
	X509 *cert = PEM_read_bio_X509(bio, NULL, NULL, NO_PASSPHRASE);

	BIO_free(bio);
	return (struct signer){ cert, key_from_pem(authority->key) };
}

static void signer_close(struct signer *signer)
{
	X509_free(signer->cert);
	EVP_PKEY_free(signer->key);
}

static const char *day_text(struct arena *arena, const ASN1_TIME *time)
{
	struct tm day;

	ASSERT(ASN1_TIME_to_tm(time, &day));
	return arena_printf(arena, "%04d-%02d-%02d", day.tm_year + 1900, day.tm_mon + 1,
			    day.tm_mday);
}

static X509 *cert_new(EVP_PKEY *key, const char *unit, const char *name, int days)
{
	X509 *cert = X509_new();
	BIGNUM *serial = BN_new();
	X509_NAME *subject;

	ASSERT(cert && serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));
	subject = X509_get_subject_name(cert);
	ASSERT(X509_set_version(cert, X509_VERSION_3) && X509_set_pubkey(cert, key) &&
	       BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(cert)) &&
	       X509_time_adj_ex(X509_getm_notBefore(cert), -CLOCK_SKEW_DAYS, 0, NULL) &&
	       X509_time_adj_ex(X509_getm_notAfter(cert), days, 0, NULL) &&
	       X509_NAME_add_entry_by_txt(subject, "OU", MBSTRING_ASC, (const uint8_t *)unit, -1,
					  -1, 0) &&
	       X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (const uint8_t *)name, -1,
					  -1, 0));
	BN_free(serial);
	return cert;
}

static void cert_extend(X509 *cert, X509 *issuer, int nid, const char *value)
{
	X509_EXTENSION *extension;
	X509V3_CTX context;

	X509V3_set_ctx(&context, issuer, cert, NULL, NULL, 0);
	extension = X509V3_EXT_nconf_nid(NULL, &context, nid, value);
	ASSERT(extension && X509_add_ext(cert, extension, -1));
	X509_EXTENSION_free(extension);
}

static const char *cert_sign(struct arena *arena, X509 *cert, const struct signer *signer)
{
	BIO *bio = BIO_new(BIO_s_mem());

	cert_extend(cert, signer->cert, NID_subject_key_identifier, "hash");
	ASSERT(bio && X509_set_issuer_name(cert, X509_get_subject_name(signer->cert)) &&
	       X509_sign(cert, signer->key, EVP_sha256()) && PEM_write_bio_X509(bio, cert));
	return take_pem(arena, bio);
}

struct authority pki_make_authority(struct setup *setup, const char *cluster)
{
	struct signer self = { .key = EVP_EC_gen(CURVE) };
	struct authority authority;

	ASSERT(self.key);
	self.cert = cert_new(self.key, "etlm authority", cluster, AUTHORITY_DAYS);
	cert_extend(self.cert, self.cert, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
	cert_extend(self.cert, self.cert, NID_key_usage, "critical,keyCertSign");
	authority.cert = cert_sign(setup->arena, self.cert, &self);
	authority.key = key_to_pem(setup->arena, self.key);
	signer_close(&self);
	return authority;
}

static bool signer_check(struct setup *setup, const struct signer *signer)
{
	const ASN1_TIME *start, *end;

	if (!signer->cert || !signer->key || !EVP_PKEY_is_a(signer->key, "EC") ||
	    !X509_check_private_key(signer->cert, signer->key) ||
	    X509_verify(signer->cert, signer->key) != 1)
		return setup_refuse(setup, "the authority's certificate or key is damaged");
	start = X509_get0_notBefore(signer->cert);
	end = X509_get0_notAfter(signer->cert);
	if (X509_cmp_current_time(start) >= 0 || X509_cmp_current_time(end) <= 0)
		return setup_refuse(setup,
				    "the authority is valid from %s to %s; is this machine's clock "
				    "right?",
				    day_text(setup->arena, start), day_text(setup->arena, end));
	return true;
}

bool pki_check_authority(struct setup *setup, const struct authority *authority)
{
	struct signer signer = signer_open(authority);
	bool usable = signer_check(setup, &signer);

	signer_close(&signer);
	return usable;
}

bool pki_load_authority(struct setup *setup, struct authority *authority)
{
	authority->cert = store_read(setup, setup_path(setup, PKI_CA_CERT));
	authority->key = authority->cert ? store_read(setup, setup_path(setup, PKI_CA_KEY)) : NULL;
	return authority->key && pki_check_authority(setup, authority);
}

/* The certificate comes last, and so tells that both are there. */
bool pki_save_authority(struct setup *setup, const struct authority *authority)
{
	const char *path = setup_path(setup, PKI_CA_CERT);
	const char *old = store_has(path) ? store_read(setup, path) : authority->cert;

	if (!old)
		return false;
	if (strcmp(old, authority->cert) != 0)
		return setup_refuse(setup, "%s is of another authority", path);
	return store_make_folder(setup, setup_path(setup, PKI_FOLDER)) &&
	       store_write(setup, setup_path(setup, PKI_CA_KEY), authority->key,
			   PERMISSIONS(0600)) &&
	       store_write(setup, path, authority->cert, PERMISSIONS(0644));
}

struct holder {
	const char *unit, *cert_file, *key_file;
	struct permissions key_permissions;
	const char *purposes;
	const char *address; /* if it serves */
};

static EVP_PKEY *holder_key(struct setup *setup, const struct holder *holder)
{
	const char *path = setup_path(setup, holder->key_file);
	const char *text = store_has(path) ? store_read(setup, path) : "";
	EVP_PKEY *key = text ? key_from_pem(text) : NULL;

	if (!key)
		key = EVP_EC_gen(CURVE);
	ASSERT(key);
	if (text &&
	    store_write(setup, path, key_to_pem(setup->arena, key), holder->key_permissions))
		return key;
	EVP_PKEY_free(key);
	return NULL;
}

static const char *holder_issue(struct setup *setup, const struct holder *holder, const char *node,
				const struct signer *signer)
{
	EVP_PKEY *key = holder_key(setup, holder);
	const char *text, *expiry;
	X509 *cert;

	if (!key)
		return NULL;
	cert = cert_new(key, holder->unit, node, CERTIFICATE_DAYS);
	cert_extend(cert, signer->cert, NID_basic_constraints, "critical,CA:FALSE");
	cert_extend(cert, signer->cert, NID_key_usage, "critical,digitalSignature");
	cert_extend(cert, signer->cert, NID_ext_key_usage, holder->purposes);
	cert_extend(cert, signer->cert, NID_authority_key_identifier, "keyid");
	if (holder->address)
		cert_extend(cert, signer->cert, NID_subject_alt_name,
			    arena_printf(setup->arena, "IP:%s", holder->address));
	text = cert_sign(setup->arena, cert, signer);
	expiry = day_text(setup->arena, X509_get0_notAfter(cert));
	X509_free(cert);
	EVP_PKEY_free(key);
	if (!store_write(setup, setup_path(setup, holder->cert_file), text, PERMISSIONS(0644)))
		return NULL;
	return expiry;
}

const char *pki_issue(struct setup *setup, const char *node, const char *address, gid_t etcd_group)
{
	const struct holder client = {
		"etlm node", PKI_NODE_CERT, PKI_NODE_KEY, PERMISSIONS(0600), "clientAuth", NULL,
	};
	const struct holder etcd = {
		"etlm etcd",
		PKI_ETCD_CERT,
		PKI_ETCD_KEY,
		{ 0640, getuid(), etcd_group },
		"serverAuth,clientAuth",
		address,
	};
	struct authority authority;
	struct signer signer;
	const char *expiry;

	if (!pki_load_authority(setup, &authority))
		return NULL;
	signer = signer_open(&authority);
	expiry = holder_issue(setup, &client, node, &signer);
	if (expiry)
		expiry = holder_issue(setup, &etcd, node, &signer);
	signer_close(&signer);
	return expiry;
}

bool pki_remove(struct setup *setup)
{
	for (const char *const *file = pki_files; *file; file++)
		if (!store_remove(setup, setup_path(setup, *file)))
			return false;
	/* It stays if the operator keeps other files there. */
	rmdir(setup_path(setup, PKI_FOLDER));
	return true;
}
