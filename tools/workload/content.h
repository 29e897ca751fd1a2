// SPDX-License-Identifier: Apache-2.0
/* Whole files, of which only the size matters. */
#pragma once

#include <stdbool.h>

/* The file must be new. */
void content_create(const char *path, unsigned bytes, bool synced);
void content_read(const char *path, unsigned expected_bytes);
