// SPDX-License-Identifier: Apache-2.0
/* etlm join: adds this node to a colocated cluster, as a voter if there is room. */
#include <string.h>

#include "cli/fields.h"
#include "cli/setup/address.h"
#include "cli/setup/colocation.h"
#include "cli/setup/invitation.h"
#include "cli/setup/local_etcd.h"
#include "cli/setup/units.h"
#include "tool/print.h"

struct joining {
	struct colocation colocation;
	struct invitation invitation;
	const char *learner; /* the id of the one that this run has added, or "" */
	bool is_settled;     /* as a voter, or as a client */
};

static bool join_identify(struct joining *joining)
{
	struct colocation *colocation = &joining->colocation;
	struct membership *membership = &colocation->membership;
	const struct invitation *invitation = &joining->invitation;
	struct setup *setup = colocation->setup;
	bool witness = invocation_option(setup->invocation, "witness");
	const char *first = json_string_value(json_array_get(invitation->endpoints, 0)), *address;

	if (!colocation->is_new && (strcmp(membership->cluster, invitation->cluster) != 0 ||
				    membership->witness != witness))
		return setup_refuse(setup, "this node %s cluster \"%s\"; run \"etlm leave\" first",
				    membership->witness ? "is a witness in" : "belongs to",
				    membership->cluster);
	if (colocation->is_new)
		membership->endpoints = setup_keep(setup, json_array());
	for (size_t i = json_array_size(invitation->endpoints); i--;)
		endpoints_prefer(membership->endpoints,
				 json_string_value(json_array_get(invitation->endpoints, i)));
	membership->cluster = invitation->cluster;
	membership->uuid = invitation->uuid;
	membership->witness = witness;
	if (!colocation_take_address(colocation, &address))
		return false;
	membership->address = address ? address : address_find_towards(setup, first);
	return membership->address;
}

/* If this node votes already, there may be no quorum without it. */
static bool join_resume_etcd(struct colocation *colocation)
{
	struct setup *setup = colocation->setup;

	return !*colocation->membership.member || !local_etcd_has_data(setup) ||
	       units_command(setup, "start", "--no-block", ETCD_UNIT);
}

static bool join_check_name(const struct ensemble *ensemble, const struct peer *own)
{
	const char *node = ensemble->membership->node;

	for (const struct peer *peer = ensemble->peers; peer < ensemble->peers + ensemble->count;
	     peer++)
		if (peer != own && !peer->learner && strcmp(peer->name, node) == 0)
			return setup_refuse(
				ensemble->setup,
				"etcd has a member \"%s\" at %s; give another --node, or if that "
				"one "
				"is gone for good, run \"etlm leave %s\" on a live node",
				node, peer->endpoint, node);
	return true;
}

/*
 * A learner that this run did not add is from a join that has lost its turn. A voter at this
 * address has lost its data, and so must come back under a new id.
 */
static const struct peer *join_find_leftover(const struct joining *joining, const struct peer *own)
{
	const struct ensemble *ensemble = &joining->colocation.ensemble;

	for (const struct peer *peer = ensemble->peers; peer < ensemble->peers + ensemble->count;
	     peer++)
		if (peer->learner ? strcmp(peer->id, joining->learner) != 0 : peer == own)
			return peer;
	return NULL;
}

/* Two networks may use one address. The voter that is there is gone only if it does not answer. */
static bool join_remove_leftover(struct ensemble *ensemble, const struct peer *leftover)
{
	struct setup *setup = ensemble->setup;

	if (!leftover->learner) {
		const bool *healthy = ensemble_check_health(ensemble);

		if (!healthy)
			return false;
		if (healthy[leftover - ensemble->peers])
			return setup_refuse(
				setup,
				"member \"%s\" answers at %s, and its data is not here; "
				"give another --address, or stop it",
				leftover->name, leftover->endpoint);
	}
	setup_say(setup,
		  arena_printf(setup->arena, "removing the abandoned member at %s", leftover->url));
	return ensemble_remove(ensemble, leftover);
}

static bool join_add(struct joining *joining)
{
	struct colocation *colocation = &joining->colocation;
	struct setup *setup = colocation->setup;
	const char *url = local_etcd_peer_url(setup->arena, colocation->membership.address);
	const char *id = local_etcd_discard(setup, &colocation->membership)
				 ? ensemble_add_learner(&colocation->ensemble, url)
				 : NULL;

	if (id)
		joining->learner = id;
	return id;
}

/* A failure is final: trying again could start the learner twice, once without its data. */
static bool join_start(struct joining *joining)
{
	struct colocation *colocation = &joining->colocation;
	struct membership *membership = &colocation->membership;
	struct setup *setup = colocation->setup;
	const char *id = local_etcd_bootstrap(setup, membership, &colocation->ensemble);

	if (id && strcmp(id, joining->learner) != 0)
		return setup_refuse(setup, "another etcd answers at %s", membership->address);
	setup->refused = !id || !local_etcd_settle(setup, membership, id);
	return !setup->refused;
}

/* etcd would also promote a learner that has died since it caught up, and then miss its vote. */
static bool join_promote(struct ensemble *ensemble, const struct peer *own)
{
	struct setup *setup = ensemble->setup;
	const char *endpoint = local_etcd_endpoint(setup->arena, ensemble->membership->address);
	struct peer_status voter = { 0 }, learner = { 0 };

	if (!ensemble_ask_status(setup, ensemble->endpoint, &voter) ||
	    !ensemble_ask_status(setup, endpoint, &learner))
		return false;
	if (learner.applied_index < voter.index)
		return setup_fail(setup, "this node's etcd has not caught up");
	return ensemble_promote(ensemble, own);
}

/* Looks at the members and takes the next step. Any step may be lost or repeated. */
static bool join_step(struct joining *joining)
{
	struct colocation *colocation = &joining->colocation;
	struct membership *membership = &colocation->membership;
	struct ensemble *ensemble = &colocation->ensemble;
	struct setup *setup = colocation->setup;
	const struct peer *own, *leftover;
	bool has_its_data, is_full;

	if (!ensemble_survey(ensemble) || !ensemble_check_cluster(ensemble))
		return false;
	own = ensemble_find_own(ensemble);
	has_its_data =
		own && strcmp(own->id, membership->member) == 0 && local_etcd_has_data(setup);
	is_full = ensemble->voters >= ENSEMBLE_MAX_VOTERS;

	if (has_its_data && !own->learner)
		return joining->is_settled = true;
	if (!join_check_name(ensemble, own))
		return false;
	if (is_full && !own && membership->witness)
		return setup_refuse(setup, "etcd has %d voters, and needs no witness",
				    ENSEMBLE_MAX_VOTERS);
	if (is_full && !own)
		return joining->is_settled = local_etcd_discard(setup, membership);

	if (!ensemble_has_turn(ensemble))
		return ensemble_take_turn(ensemble);
	leftover = join_find_leftover(joining, own);
	if (leftover)
		return join_remove_leftover(ensemble, leftover);
	if (!own)
		return join_add(joining);
	/* Only if a turn was lost. etcd has one learner at most, so no other can overtake this. */
	if (is_full)
		return ensemble_remove(ensemble, own);
	if (strcmp(own->id, membership->member) != 0)
		return join_start(joining);
	return join_promote(ensemble, own);
}

/* Else the next join would do it. etcd stops only after the removal: a promotion may yet land. */
static void join_withdraw(struct joining *joining)
{
	struct colocation *colocation = &joining->colocation;
	struct setup *setup = colocation->setup;
	const char *error = setup->error;

	setup->refused = false;
	if (*joining->learner && ensemble_survey(&colocation->ensemble)) {
		const struct peer *own = ensemble_find_own(&colocation->ensemble);

		if (own && own->learner && ensemble_remove(&colocation->ensemble, own))
			local_etcd_discard(setup, &colocation->membership);
	}
	setup->error = error;
}

static bool join_etcd(struct joining *joining)
{
	struct setup *setup = joining->colocation.setup;

	setup_say(setup, "asking etcd for its members");
	while (!joining->is_settled && setup_may_go_on(setup, join_step(joining)))
		continue;
	if (!joining->is_settled)
		join_withdraw(joining);
	ensemble_end_turn(&joining->colocation.ensemble);
	return joining->is_settled;
}

static bool join_start_units(struct colocation *colocation)
{
	struct membership *membership = &colocation->membership;
	struct setup *setup = colocation->setup;

	if (*membership->member && !local_etcd_resume(setup, membership))
		return false;
	if (membership->witness)
		return units_disable_and_stop(setup, DAEMON_UNIT);
	return units_bring_up_daemon(setup, &setup->invocation->config);
}

static json_t *join_work(struct setup *setup)
{
	struct joining joining = { .learner = "" };
	struct colocation *colocation = &joining.colocation;

	if (!invitation_read(setup, setup->invocation->operand, &joining.invitation) ||
	    !colocation_open(colocation, setup) || !join_identify(&joining) ||
	    !invitation_apply(&joining.invitation, colocation->draft) ||
	    !draft_take_options(colocation->draft) || !colocation_begin(colocation) ||
	    !pki_save_authority(setup, &joining.invitation.authority) ||
	    !colocation_issue(colocation) || !join_resume_etcd(colocation) ||
	    !join_etcd(&joining) || !colocation_configure(colocation) ||
	    !join_start_units(colocation))
		return NULL;
	return colocation_describe(colocation);
}

static int join_run(struct invocation *invocation)
{
	return setup_run(invocation, join_work, colocation_print);
}

const struct command join_command = {
	.name = "join",
	.operand = "FILE",
	.summary = "add this node to the cluster that an invitation names",
	.options = OPTIONS(ADDRESS_OPTION,
			   { "witness", NULL, "only vote in etcd: run no etlmd, mount nothing" },
			   DRAFT_NODE_OPTIONS, SETUP_TIMEOUT_OPTION),
	.details =
		"Makes this node's certificates, starts its etcd as a learner, has it promoted\n"
		"once it has caught up, and starts etlmd. If etcd has five voters, this node is\n"
		"only its client. FILE is the invitation, or - for standard input.\n"
		"\nNodes that join at once take turns. Running it again finishes an interrupted\n"
		"run, and replaces a member that has lost its data.\n"
		"\nExamples:\n  etlm join /root/invitation\n"
		"  ssh n1 etlm invite --output - | etlm join - --witness\n"
		"\nExit codes:\n  0  this node has joined\n  1  refused, or a step failed\n",
	.run = join_run,
};
