// SPDX-License-Identifier: Apache-2.0
#include "secure/pki.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "cli/workspace.h"

const char *pki_cert(const char *name)
{
	return arena_printf(workspace.arena, "%s/%s.crt", workspace.folder, name);
}

const char *pki_key(const char *name)
{
	return arena_printf(workspace.arena, "%s/%s.key", workspace.folder, name);
}

static void extend(X509 *certificate, int kind, const char *value)
{
	X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, kind, value);

	ck_assert(extension && X509_add_ext(certificate, extension, -1));
	X509_EXTENSION_free(extension);
}

static void sign(X509 *certificate, const char *issuer)
{
	BIO *key_file = BIO_new_file(pki_key(issuer), "r");
	EVP_PKEY *key = PEM_read_bio_PrivateKey(key_file, NULL, NULL, NULL);

	ck_assert(X509_NAME_add_entry_by_txt(X509_get_issuer_name(certificate), "CN", MBSTRING_ASC,
					     (const unsigned char *)issuer, -1, -1, 0));
	ck_assert(key && X509_sign(certificate, key, EVP_sha256()));
	EVP_PKEY_free(key);
	BIO_free(key_file);
}

void pki_issue(const char *name, struct pki_order order)
{
	const char *common_name = order.common_name ? order.common_name : name;
	BIO *file = BIO_new_file(pki_key(name), "w");
	EVP_PKEY *key = EVP_EC_gen(order.curve ? order.curve : "P-256");
	X509 *certificate = X509_new();
	static long serial;

	ck_assert(PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL));
	BIO_free(file);

	X509_set_version(certificate, X509_VERSION_3);
	ASN1_INTEGER_set(X509_get_serialNumber(certificate), ++serial);
	X509_time_adj_ex(X509_getm_notBefore(certificate), -order.age_days - 1, 0, NULL);
	X509_time_adj_ex(X509_getm_notAfter(certificate), -order.age_days + 1, 0, NULL);
	ck_assert(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
					     (const unsigned char *)common_name, -1, -1, 0));
	X509_set_pubkey(certificate, key);
	if (order.is_ca || !order.issuer)
		extend(certificate, NID_basic_constraints, "critical,CA:TRUE");
	if (order.hosts)
		extend(certificate, NID_subject_alt_name, order.hosts);
	sign(certificate, order.issuer ? order.issuer : name);

	file = BIO_new_file(pki_cert(name), "w");
	ck_assert(PEM_write_bio_X509(file, certificate));
	BIO_free(file);
	X509_free(certificate);
	EVP_PKEY_free(key);
}
