// SPDX-License-Identifier: Apache-2.0
/* etlm found: makes a new cluster, with an etcd of its own on this node. */
#include "cli/fields.h"
#include "cli/setup/address.h"
#include "cli/setup/colocation.h"
#include "cli/setup/founding.h"
#include "cli/setup/invitation.h"
#include "cli/setup/local_etcd.h"
#include "cli/setup/store.h"
#include "cli/setup/units.h"
#include "config/values.h"
#include "tool/print.h"
#include "tool/text.h"

/* With the suffix, the 32 that GFS2 allows. */
#define MAX_STEM 23

/*
 * Two nodes that found at once cannot know of each other. But a daemon refuses a volume whose lock
 * table names another cluster, so with names that differ, each volume is only ever one's.
 */
static const char *name_for(struct arena *arena, const char *stem, const char *uuid)
{
	return arena_printf(arena, "%s-%.8s", stem, uuid);
}

static bool found_identify(struct colocation *colocation)
{
	struct membership *membership = &colocation->membership;
	struct setup *setup = colocation->setup;
	const char *stem = setup->invocation->operand;

	if (colocation->is_new) {
		char *uuid = arena_alloc(setup->arena, UUID_TEXT_BYTES);

		founding_choose_uuid(uuid);
		membership->uuid = uuid;
		membership->cluster = name_for(setup->arena, stem, uuid);
		membership->founding = true;
	}
	if (!colocation_has_stem(colocation, stem) || membership->witness ||
	    !(membership->founding || *membership->member))
		return setup_refuse(setup,
				    "this node belongs to cluster \"%s\"; run \"etlm leave\" first",
				    membership->cluster);
	if (*membership->member && !local_etcd_has_data(setup))
		return setup_refuse(setup,
				    "this node's etcd has lost its data; run \"etlm join\" with "
				    "another member's invitation, or \"etlm leave --force\"");
	return true;
}

static bool found_locate(struct colocation *colocation)
{
	struct membership *membership = &colocation->membership;
	struct setup *setup = colocation->setup;
	const char *address;

	if (!colocation_take_address(colocation, &address))
		return false;
	membership->address = address ? address : address_find_only(setup);
	if (membership->address && !*membership->member)
		membership->endpoints = setup_keep(
			setup,
			json_pack("[s]", local_etcd_endpoint(setup->arena, membership->address)));
	return membership->address;
}

static bool found_authority(struct colocation *colocation)
{
	struct setup *setup = colocation->setup;
	struct authority authority;

	if (*colocation->membership.member || store_has(setup_path(setup, PKI_CA_CERT)))
		return true;
	authority = pki_make_authority(setup, colocation->membership.cluster);
	return pki_save_authority(setup, &authority);
}

/* Data with no member on record is from a run that ended before anything was written to it. */
static bool found_etcd(struct colocation *colocation)
{
	struct membership *membership = &colocation->membership;
	struct setup *setup = colocation->setup;
	const char *id;

	if (*membership->member)
		return local_etcd_resume(setup, membership);
	if (!local_etcd_discard(setup, membership))
		return false;
	id = local_etcd_bootstrap(setup, membership, NULL);
	return id && local_etcd_settle(setup, membership, id);
}

static bool found_write_format(struct setup *setup, const char *proposed)
{
	char uuid[UUID_TEXT_BYTES];
	const char *problem =
		founding_ensure(setup->arena, &setup->invocation->config, proposed, uuid);

	return !problem || setup_fail(setup, "%s", problem);
}

/* Once the cluster has existed, an etcd without it has forgotten its locks, and stays as it is. */
static bool found_cluster(struct colocation *colocation)
{
	struct membership *membership = &colocation->membership;
	struct setup *setup = colocation->setup;

	while (membership->founding && !found_write_format(setup, membership->uuid))
		if (!setup_may_retry(setup))
			return false;
	membership->founding = false;
	return ensemble_await_survey(&colocation->ensemble) &&
	       ensemble_check_cluster(&colocation->ensemble);
}

static json_t *found_work(struct setup *setup)
{
	const char *path = invocation_option(setup->invocation, "invitation");
	struct colocation colocation;
	char stem[MAX_STEM + 1];
	json_t *result;

	if (!value_read_name(setup->invocation->operand, "-_", stem, sizeof(stem)))
		invocation_refuse(
			"a new cluster's name is 1 to 23 letters, digits, '-' and '_', not",
			setup->invocation->operand);
	path = path ? setup_absolute(setup, path) : setup_path(setup, INVITATION_FILE);
	if (!colocation_open(&colocation, setup) || !found_identify(&colocation) ||
	    !found_locate(&colocation) || !draft_take_options(colocation.draft) ||
	    !invitation_may_replace(setup, path, colocation.membership.cluster) ||
	    !colocation_begin(&colocation) || !found_authority(&colocation) ||
	    !colocation_issue(&colocation) || !found_etcd(&colocation) ||
	    !found_cluster(&colocation) || !colocation_configure(&colocation) ||
	    !units_bring_up_daemon(setup, &setup->invocation->config) ||
	    !invitation_write(setup, path, &colocation.membership))
		return NULL;
	result = colocation_describe(&colocation);
	json_object_set_new(result, "invitation", text_to_json(path, strlen(path)));
	return result;
}

static void found_print(const json_t *result)
{
	colocation_print(result);
	print_line("copy the secret %s to each further node, and there run:",
		   field_text(result, "invitation"));
	print_line("  etlm join FILE");
	founding_print_next_step(field_text(result, "cluster"));
}

static int found_run(struct invocation *invocation)
{
	return setup_run(invocation, found_work, found_print);
}

const struct command found_command = {
	.name = "found",
	.operand = "CLUSTER",
	.summary = "make a new cluster, with an etcd of its own on this node",
	.options = OPTIONS(ADDRESS_OPTION,
			   { "invitation", "FILE", "where to write it; default: beside etlm.conf" },
			   DRAFT_NODE_OPTIONS, SETUP_TIMEOUT_OPTION),
	.details = "Makes certificates, starts etcd and etlmd, and writes an invitation for\n"
		   "\"etlm join\". Run it on one node only. Running it again there finishes an\n"
		   "interrupted run, and never makes a second cluster.\n"
		   "\nThe cluster's name is CLUSTER and a random suffix, so that no other cluster\n"
		   "can mount its volumes. Give that full name to mkfs.gfs2.\n"
		   "\nExamples:\n  etlm found prod\n"
		   "  etlm found prod --address 10.0.0.1 --fence reservation,watchdog\n"
		   "\nExit codes:\n  0  etlmd is registered\n  1  refused, or a step failed\n",
	.run = found_run,
};
