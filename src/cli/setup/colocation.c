// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/colocation.h"

#include <limits.h>

#include "base/must.h"
#include "cli/fields.h"
#include "cli/setup/address.h"
#include "cli/setup/local_etcd.h"
#include "cli/setup/pki.h"
#include "cli/setup/store.h"
#include "config/values.h"
#include "tool/print.h"

static const struct {
	const char *key, *file;
} tls_keys[] = { { "ca", PKI_CA_CERT }, { "cert", PKI_NODE_CERT }, { "key", PKI_NODE_KEY } };

bool colocation_open(struct colocation *colocation, struct setup *setup)
{
	char folder[PATH_MAX];

	*colocation = (struct colocation){
		.setup = setup,
		.ensemble = { .setup = setup, .membership = &colocation->membership },
	};
	/* It goes into etcd's settings, unquoted. */
	if (!value_read_name(setup->folder, "/.-_+@", folder, sizeof(folder)))
		return setup_refuse(setup,
				    "the configuration's folder may have only letters, digits and "
				    "/.-_+@ in its path, unlike \"%s\"",
				    setup->folder);
	if (!setup_lock(setup) || !membership_load(setup, &colocation->membership))
		return false;
	colocation->is_new = !colocation->membership.cluster;
	colocation->draft = draft_load(setup);
	return colocation->draft;
}

bool colocation_take_address(struct colocation *colocation, const char **address)
{
	const struct membership *membership = &colocation->membership;
	struct setup *setup = colocation->setup;
	const char *given = invocation_option(setup->invocation, "address");

	*address = given ? given : membership->address;
	if (!*address)
		return true;
	*address = address_check(setup, *address);
	if (!*address)
		return false;
	if (*membership->member && strcmp(*address, membership->address) != 0)
		return setup_refuse(
			setup, "this node's etcd is at %s; to change that, leave and join again",
			membership->address);
	return true;
}

static bool refuse_if_there(struct setup *setup, const char *path)
{
	return !store_has(path) ||
	       setup_refuse(
		       setup,
		       "%s exists, and is not this cluster's; move it away if nothing needs it",
		       path);
}

static bool colocation_check_unused(const struct colocation *colocation)
{
	static const char *const keys[] = { "endpoints", "ca", "cert", "key", "user", "prefix" };
	struct setup *setup = colocation->setup;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (draft_get(colocation->draft, "etcd", keys[i]))
			return setup_refuse(setup,
					    "%s is set up for another etcd; if that is to change, "
					    "remove [etcd] %s there first",
					    setup->config_path, keys[i]);
	for (const char *const *file = pki_files; *file; file++)
		if (!refuse_if_there(setup, setup_path(setup, *file)))
			return false;
	return refuse_if_there(setup, setup_path(setup, LOCAL_ETCD_SETTINGS)) &&
	       refuse_if_there(setup, local_etcd_data_path(setup));
}

bool colocation_has_stem(const struct colocation *colocation, const char *stem)
{
	const char *cluster = colocation->membership.cluster;

	return strncmp(cluster, stem, strlen(stem)) == 0 &&
	       cluster + strlen(stem) == strrchr(cluster, '-');
}

static bool colocation_draft_name(const struct colocation *colocation)
{
	const char *cluster = colocation->membership.cluster;
	const char *written = draft_get(colocation->draft, "cluster", "name");

	if (written && colocation_has_stem(colocation, written))
		return draft_set(colocation->draft, "cluster", "name", cluster);
	return draft_require(colocation->draft, "cluster", "name", cluster);
}

static const struct config *colocation_draft(const struct colocation *colocation)
{
	struct setup *setup = colocation->setup;
	struct draft *draft = colocation->draft;

	if (!colocation_draft_name(colocation) ||
	    !draft_set(draft, "etcd", "endpoints",
		       endpoints_join(setup->arena, colocation->membership.endpoints)) ||
	    !draft_offer(draft, "etcd", "discover", "yes"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(tls_keys); i++)
		if (!draft_require(draft, "etcd", tls_keys[i].key,
				   setup_path(setup, tls_keys[i].file)))
			return NULL;
	return draft_parse(draft);
}

bool colocation_begin(struct colocation *colocation)
{
	struct membership *membership = &colocation->membership;
	struct setup *setup = colocation->setup;
	const struct config *config;

	if (colocation->is_new && !colocation_check_unused(colocation))
		return false;
	config = colocation_draft(colocation);
	if (!config || !local_etcd_inspect_unit(setup, &colocation->etcd_group))
		return false;
	if (!*membership->member)
		membership->node = arena_printf(setup->arena, "%s", config->node);
	return membership_save(setup, membership);
}

bool colocation_issue(struct colocation *colocation)
{
	const struct membership *membership = &colocation->membership;

	colocation->expiry = pki_issue(colocation->setup, membership->node, membership->address,
				       colocation->etcd_group);
	return colocation->expiry;
}

bool colocation_configure(struct colocation *colocation)
{
	struct membership *membership = &colocation->membership;
	struct setup *setup = colocation->setup;

	if (*membership->member)
		endpoints_prefer(membership->endpoints,
				 local_etcd_endpoint(setup->arena, membership->address));
	return membership_save(setup, membership) && colocation_draft(colocation) &&
	       draft_save(colocation->draft);
}

bool colocation_unconfigure(struct colocation *colocation)
{
	struct draft *draft = colocation->draft;
	const char *cluster = draft_get(draft, "cluster", "name");

	if (!cluster || strcmp(cluster, colocation->membership.cluster) != 0)
		return true;
	draft_unset(draft, "cluster", "name");
	draft_unset(draft, "etcd", "endpoints");
	draft_unset(draft, "etcd", "discover");
	for (size_t i = 0; i < ARRAY_SIZE(tls_keys); i++)
		draft_unset(draft, "etcd", tls_keys[i].key);
	return draft_save(draft);
}

json_t *colocation_describe(const struct colocation *colocation)
{
	const struct membership *membership = &colocation->membership;
	const char *role = *membership->member ? "voter" : "client";

	return json_pack("{ss ss ss ss ss sI ss}", "cluster", membership->cluster, "uuid",
			 membership->uuid, "node", membership->node, "address", membership->address,
			 "role", membership->witness ? "witness" : role, "voters",
			 (json_int_t)colocation->ensemble.voters, "certificates_expire",
			 colocation->expiry);
}

void colocation_print(const json_t *description)
{
	json_int_t voters = field_number(description, "voters");

	print_line("node %s at %s is a %s in cluster \"%s\"", field_text(description, "node"),
		   field_text(description, "address"), field_text(description, "role"),
		   field_text(description, "cluster"));
	print_line("its certificates last until %s",
		   field_text(description, "certificates_expire"));
	print_line("etcd has %lld of at most %d voters%s", voters, ENSEMBLE_MAX_VOTERS,
		   voters < 3 ? "; it takes 3 to outlive the failure of one" : "");
}
