// SPDX-License-Identifier: Apache-2.0
#include "inspect/lock_id.h"

#include "base/must.h"
#include "etcd/scan.h"
#include "etcd/schema.h"

struct lock_id lock_id_make(const char *volume, struct etlm_name name)
{
	struct lock_id id = { .name = name };

	memcpy(id.volume, volume, strnlen(volume, sizeof(id.volume) - 1));
	return id;
}

int lock_id_compare(const struct lock_id *a, const struct lock_id *b)
{
	int order = strcmp(a->volume, b->volume);

	if (order)
		return order;
	if (a->name.type != b->name.type)
		return a->name.type < b->name.type ? -1 : 1;
	return ORDER(a->name.number, b->name.number);
}

json_t *lock_name_to_json(struct etlm_name name)
{
	return json_sprintf("%s/%016llx", schema_type_text(name.type), name.number);
}

bool lock_name_parse(const char *text, struct etlm_name *name)
{
	struct scan scan = { text, text + strlen(text), false };

	name->type = ETLM_NONDISK;
	while (name->type < ETLM_TYPES && !scan_accept(&scan, schema_type_text(name->type)))
		name->type++;
	scan_expect(&scan, "/");
	name->number = scan_hex(&scan, 16);
	return name->type < ETLM_TYPES && scan_finished(&scan);
}

json_t *lock_id_encode(const struct lock_id *id, struct etlm_extent bytes)
{
	return json_pack("{ss so ss sI sI}", "volume", id->volume, "lock",
			 lock_name_to_json(id->name), "mode", schema_mode_text(bytes.mode), "first",
			 (json_int_t)bytes.first, "last", (json_int_t)bytes.last);
}

bool lock_id_decode(json_t *object, struct lock_id *id, struct etlm_extent *bytes)
{
	const char *volume, *lock, *mode;
	json_int_t first, last;
	struct etlm_name name;

	if (json_unpack(object, "{ss ss ss sI sI}", "volume", &volume, "lock", &lock, "mode", &mode,
			"first", &first, "last", &last) ||
	    !lock_name_parse(lock, &name) || (*volume && !schema_name_valid(volume)))
		return false;
	*id = lock_id_make(volume, name);
	*bytes = (struct etlm_extent){ first, last, ETLM_NL };
	while (bytes->mode < ETLM_MODES && strcmp(mode, schema_mode_text(bytes->mode)) != 0)
		bytes->mode++;
	return bytes->mode < ETLM_MODES && first >= 0 && first <= last;
}
