/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the fields of a JSON object. One that is missing or of another type reads as empty. */
#ifndef ETLM_CLI_FIELDS_H
#define ETLM_CLI_FIELDS_H

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

static inline const char *field_text(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text ? text : "";
}

static inline bool field_is(const json_t *object, const char *name, const char *text)
{
	return strcmp(field_text(object, name), text) == 0;
}

static inline json_int_t field_number(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

#endif
