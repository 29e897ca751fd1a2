// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/wording.h"

#include "cli/fields.h"

void write_duration(FILE *out, const json_t *ms)
{
	json_int_t count = json_integer_value(ms), seconds = count / 1000;

	if (!json_is_integer(ms))
		fputs("-", out);
	else if (!seconds)
		fprintf(out, "%lld ms", count);
	else if (seconds < 60)
		fprintf(out, "%lld.%lld s", seconds, count % 1000 / 100);
	else if (seconds < 3600)
		fprintf(out, "%lld min %lld s", seconds / 60, seconds % 60);
	else
		fprintf(out, "%lld h %lld min", seconds / 3600, seconds % 3600 / 60);
}

void write_bytes(FILE *out, const json_t *bytes)
{
	if (!json_is_object(bytes))
		fputs("-", out);
	else if (json_is_integer(json_object_get(bytes, "last")))
		fprintf(out, "%lld-%lld", field_number(bytes, "first"),
			field_number(bytes, "last"));
	else
		fprintf(out, "%lld-end", field_number(bytes, "first"));
}
