// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/membership.h"

#include <string.h>

#include "cli/setup/store.h"
#include "config/endpoint.h"

bool membership_load(struct setup *setup, struct membership *membership)
{
	const char *path = setup_path(setup, MEMBERSHIP_FILE), *text;
	int witness, founding;

	*membership = (struct membership){ .member = "" };
	if (!store_has(path))
		return true;
	text = store_read(setup, path);
	if (!text)
		return false;
	if (json_unpack(setup_keep(setup, json_loads(text, 0, NULL)), "{ss ss ss ss ss sb sb so}",
			"cluster", &membership->cluster, "uuid", &membership->uuid, "node",
			&membership->node, "address", &membership->address, "member",
			&membership->member, "witness", &witness, "founding", &founding,
			"endpoints", &membership->endpoints) ||
	    !endpoints_are_valid(setup->arena, membership->endpoints))
		return setup_refuse(setup, "%s is damaged", path);
	membership->witness = witness;
	membership->founding = founding;
	return true;
}

bool membership_require(struct setup *setup, struct membership *membership)
{
	if (!membership_load(setup, membership))
		return false;
	if (!membership->cluster)
		return setup_refuse(setup,
				    "this node is in no cluster with a colocated etcd; see \"etlm "
				    "found\" and \"etlm join\"");
	return !membership->founding ||
	       setup_refuse(setup, "\"etlm found\" has not finished here; run it again");
}

bool membership_save(struct setup *setup, const struct membership *membership)
{
	json_t *record = json_pack("{ss ss ss ss ss sb sb sO}", "cluster", membership->cluster,
				   "uuid", membership->uuid, "node", membership->node, "address",
				   membership->address, "member", membership->member, "witness",
				   membership->witness, "founding", membership->founding,
				   "endpoints", membership->endpoints);

	return store_write_json(setup, setup_path(setup, MEMBERSHIP_FILE),
				setup_keep(setup, record), PERMISSIONS(0644));
}

bool membership_remove(struct setup *setup)
{
	return store_remove(setup, setup_path(setup, MEMBERSHIP_FILE));
}

bool endpoints_are_valid(struct arena *arena, const json_t *endpoints)
{
	struct endpoint parsed;
	json_t *endpoint;
	size_t i;

	json_array_foreach(endpoints, i, endpoint) {
		const char *text = json_string_value(endpoint);

		if (!text || endpoint_parse(arena, text, &parsed) ||
		    strcmp(parsed.address, text) != 0)
			return false;
	}
	return json_array_size(endpoints);
}

const char *endpoints_join(struct arena *arena, const json_t *endpoints)
{
	const char *list = "";
	json_t *endpoint;
	size_t i;

	json_array_foreach(endpoints, i, endpoint)
		list = arena_printf(arena, "%s%s%s", list, i ? "," : "",
				    json_string_value(endpoint));
	return list;
}

void endpoints_prefer(json_t *endpoints, const char *endpoint)
{
	json_array_insert_new(endpoints, 0, json_string(endpoint));
	for (size_t i = json_array_size(endpoints) - 1; i > 0; i--)
		if (json_equal(json_array_get(endpoints, i), json_array_get(endpoints, 0)))
			json_array_remove(endpoints, i);
}
