/* SPDX-License-Identifier: Apache-2.0 */
/* What a test program gives the shared main(). */
#ifndef ETLM_TEST_SUPPORT_SUITE_H
#define ETLM_TEST_SUPPORT_SUITE_H

#include <check.h>

/* Each test program defines this once. */
Suite *test_suite(void);

#endif
