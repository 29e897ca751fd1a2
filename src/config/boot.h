/* SPDX-License-Identifier: Apache-2.0 */
/* The id of this run of the kernel. */
#ifndef ETLM_CONFIG_BOOT_H
#define ETLM_CONFIG_BOOT_H

#include "cluster/identity.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

bool boot_id_read(char boot[UUID_TEXT_BYTES]);

#endif
