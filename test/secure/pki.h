/* SPDX-License-Identifier: Apache-2.0 */
/* Certificates for one test. Each NAME is NAME.crt and NAME.key in the workspace's folder. */
#ifndef ETLM_TEST_SECURE_PKI_H
#define ETLM_TEST_SECURE_PKI_H

#include <stdbool.h>

struct pki_order {
	const char *issuer;	 /* NULL for a root CA */
	const char *common_name; /* NULL for its NAME */
	const char *hosts;	 /* such as "IP:127.0.0.1,DNS:localhost" */
	const char *curve;	 /* NULL for P-256 */
	bool is_ca;
	int age_days; /* it is valid from a day before that age to a day after */
};

void pki_issue(const char *name, struct pki_order order);
const char *pki_cert(const char *name);
const char *pki_key(const char *name);

#endif
