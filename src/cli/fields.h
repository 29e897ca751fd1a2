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

/* Appends those of @items that @array did not have before. */
static inline void fields_add_new_items(json_t *array, const json_t *items)
{
	const size_t count = json_array_size(array);
	json_t *item;
	size_t i;

	json_array_foreach(items, i, item) {
		size_t known = 0;

		while (known < count && !json_equal(json_array_get(array, known), item))
			known++;
		if (known == count)
			json_array_append(array, item);
	}
}

#endif
