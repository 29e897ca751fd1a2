/* SPDX-License-Identifier: Apache-2.0 */
/* What the schema's tests share. */
#ifndef ETLM_TEST_SCHEMA_CASES_H
#define ETLM_TEST_SCHEMA_CASES_H

#include "base/must.h"
#include "etcd/schema.h"
#include "support/suite.h"

#define SPACE "/etlm/c/ls/v/"
#define CENSUS "/etlm/c/node/"
#define UUID "0b5e7c1a-93d4-4f6e-8a21-5c7d9e0f1a2b"
#define LVB_HEX "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

/* New for each test. */
extern struct arena *arena;

void add_format_cases(TCase *tcase);
void add_round_trip_cases(TCase *tcase);
void add_damage_cases(TCase *tcase);

#endif
