/* SPDX-License-Identifier: Apache-2.0 */
/* The time for deadlines and durations. */
#ifndef ETLM_BASE_CLOCK_H
#define ETLM_BASE_CLOCK_H

#include <stdint.h>

/* Any thread. CLOCK_MONOTONIC, which uv_now() counts too. */
uint64_t clock_now_ms(void);
/* CLOCK_BOOTTIME, which goes on while the machine sleeps. */
uint64_t clock_boot_ms(void);
/* CLOCK_REALTIME, for times that other machines have written. */
uint64_t clock_unix_ms(void);
/* 0 once @deadline_ms has passed. */
unsigned clock_left_ms(uint64_t deadline_ms);

#endif
