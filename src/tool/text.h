/* SPDX-License-Identifier: Apache-2.0 */
/* Makes a stranger's bytes safe for a terminal and for JSON. */
#ifndef ETLM_TOOL_TEXT_H
#define ETLM_TOOL_TEXT_H

#include <jansson.h>

#include "base/arena.h"

/* Printable ASCII, with \xNN for a backslash and all else. Long text ends early, in "...". */
const char *text_escape(struct arena *arena, const char *bytes, size_t size);
/* The same as a JSON string. */
json_t *text_to_json(const char *bytes, size_t size);

#endif
