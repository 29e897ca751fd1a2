// SPDX-License-Identifier: Apache-2.0
/*
 * etlm fence: dooms a node, as the loss of its lease would, and watches its peers do the rest. The
 * command itself cuts nothing off and frees no lock.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/must.h"
#include "cli/domain.h"
#include "cli/fields.h"
#include "cli/health/survey.h"
#include "cli/health/verdict.h"
#include "cli/operate/history.h"
#include "cli/operate/muster.h"
#include "cli/operate/vigil.h"
#include "tool/inquiry.h"
#include "tool/print.h"

/* Each time, the cluster has changed between the read and the write. */
#define MAX_TRIES 5
/* With three comparisons each, in one transaction. */
#define MAX_BOOTS 32

struct order {
	const struct domain *domain;
	struct node_name node;
	struct client client;
	struct muster muster; /* as it was before the doom */
	struct vigil vigil;
};

static bool handles_meet(const struct fence_handle *fencer, const struct fence_handle *victim)
{
	return (fencer->key && victim->key) || (fencer->watchdog_ms && victim->watchdog_ms) ||
	       (fencer->timer_ms && victim->timer_ms) ||
	       (fencer->plug[0] && victim->plug[0] && strcmp(fencer->plug, victim->plug) != 0) ||
	       (fencer->instance[0] && victim->instance[0] &&
		strcmp(fencer->instance, victim->instance) != 0);
}

static bool order_is_peer(const struct order *order, const struct seat *peer, const char *volume)
{
	return strcmp(peer->volume, volume) == 0 &&
	       !node_is(&peer->owner.identity.node, &order->node) &&
	       census_has(&order->muster.census, &peer->owner.identity);
}

static bool order_has_peer(const struct order *order, const char *volume)
{
	for (size_t i = 0; i < order->muster.seat_count; i++)
		if (order_is_peer(order, &order->muster.seats[i], volume))
			return true;
	return false;
}

/* A live peer that could recover @victim, if that is one of the node's seats; or NULL. */
static const struct seat *order_fencer(const struct order *order, const struct seat *victim)
{
	const struct muster *muster = &order->muster;

	if (!node_is(&victim->owner.identity.node, &order->node))
		return NULL;
	for (size_t i = 0; i < muster->seat_count; i++) {
		const struct seat *peer = &muster->seats[i];

		if (order_is_peer(order, peer, victim->volume) &&
		    (census_knows_stopped(&muster->census, &victim->owner.identity) ||
		     handles_meet(&peer->owner.handle, &victim->owner.handle)))
			return peer;
	}
	return NULL;
}

static const char *order_refuse_unknown(const struct order *order)
{
	static const char *const commands[] = { "confirm", "history", "test" };
	struct nearest nearest = { .typed = order->node.text };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		nearest_offer(&nearest, commands[i]);
	if (nearest.word)
		nearest.word = arena_printf(order->client.arena, "etlm fence %s", nearest.word);
	return muster_refuse_unknown(&order->muster, &nearest);
}

/* This and the others that return text return why the command fails, or NULL. */
static const char *order_check(const struct order *order)
{
	const struct muster *muster = &order->muster;
	const struct enlistment *latest = muster_enlistment(muster, &order->node);
	struct arena *arena = order->client.arena;
	const char *node = order->node.text, *volume = NULL;
	bool has_fencer = false, strands_peers = false;

	if (!muster_knows(muster, &order->node))
		return order_refuse_unknown(order);
	/* The doom is for all volumes, so peers that cannot fence would wait from then on. */
	for (size_t i = 0; i < muster->seat_count && !strands_peers; i++) {
		const struct seat *seat = &muster->seats[i];

		if (order_fencer(order, seat)) {
			has_fencer = true;
		} else if (node_is(&seat->owner.identity.node, &order->node)) {
			volume = seat->volume;
			strands_peers = order_has_peer(order, volume);
		}
	}
	if (has_fencer && !strands_peers)
		return NULL;
	if (volume)
		return arena_printf(
			arena,
			"nobody could fence node %s: no live node shares volume %s and a "
			"way to fence with it; power it off yourself, and then run "
			"\"etlm fence confirm %s%s\"",
			node, volume, node, order->domain->option);
	if (latest && census_doom(&muster->census, &latest->boot))
		return NULL;
	return arena_printf(arena,
			    "node %s has no volume mounted, so there is nothing to cut it off from",
			    node);
}

static bool txn_puts(const struct etcd_txn *txn, const char *key)
{
	for (const struct etcd_op *op = txn->then.first; op; op = op->next)
		if (strcmp(op->span.key, key) == 0)
			return true;
	return false;
}

/* The census is compared too, so two nodes that order each other's fence are not both doomed. */
static struct etcd_txn *order_txn(const struct order *order)
{
	const struct muster *muster = &order->muster;
	const char *cluster = order->client.config->cluster;
	struct etcd_txn *txn = muster_txn(muster);

	for (size_t i = 0; i < muster->seat_count && txn->then.count < MAX_BOOTS; i++) {
		const struct seat *seat = &muster->seats[i], *fencer = order_fencer(order, seat);
		const struct doom doom = { .victim = seat->owner.identity, .cause = DOOM_ORDER };
		const char *key = schema_doom_key(txn->arena, cluster, &doom.victim);
		const struct node_name *peer;

		if (!fencer || census_doom(&muster->census, &doom.victim) || txn_puts(txn, key))
			continue;
		peer = &fencer->owner.identity.node;
		etcd_if_written_at(txn, seat->key, seat->revision);
		etcd_if_written_at(txn, fencer->key, fencer->revision);
		etcd_if_written_at(txn, schema_node_key(txn->arena, cluster, "node/member", peer),
				   census_member(&muster->census, peer)->revision);
		etcd_put(&txn->then, key, schema_doom_value(txn->arena, &doom));
	}
	return txn;
}

/* A write whose reply was lost shows in the next read. */
static const char *order_doom(struct order *order)
{
	struct muster *muster = &order->muster;
	bool applied = false;
	int error = 0;

	for (unsigned tries = 0; tries < MAX_TRIES && !error && !applied; tries++) {
		const char *refusal = muster_read(muster, &order->client);
		const struct etcd_txn *txn;

		refusal = refusal ? refusal : muster_check_sound(muster);
		refusal = refusal ? refusal : order_check(order);
		if (refusal && order->client.in_doubt)
			return arena_printf(order->client.arena, "the fence may have begun; %s",
					    refusal);
		if (refusal)
			return refusal;
		txn = order_txn(order);
		if (!txn->then.count)
			return NULL;
		error = muster_commit(muster, txn, &applied);
	}
	return applied ? NULL : muster_explain_failure(muster, error);
}

/* Whether @item, a recovery or a fence, is about a seat that some peer could recover. */
static bool order_covers(const struct order *order, const json_t *item)
{
	for (size_t i = 0; i < order->muster.seat_count; i++) {
		const struct seat *seat = &order->muster.seats[i];

		if (field_is(item, "node", order->node.text) &&
		    field_is(item, "boot", seat->owner.identity.boot) &&
		    field_is(item, "volume", seat->volume) && order_fencer(order, seat))
			return true;
	}
	return false;
}

/* Only the fencer's own daemon knows why a fence fails, so this is not always there. */
static void order_add_failures(const struct order *order, json_t *reasons)
{
	json_t *daemon, *recovery;
	const char *why_not;
	size_t i;

	daemon = inquiry_status(order->client.config->socket, VIGIL_PATIENCE_MS, &why_not);
	json_array_foreach(json_object_get(daemon, "recoveries"), i, recovery)
		if (field_is(recovery, "node", order->node.text))
			json_array_insert_new(reasons, 0, verdict_on_attempt(recovery));
	json_decref(daemon);
}

/* The most telling comes first. It is empty once every recovery has ended. */
static json_t *order_reasons_to_wait(struct order *order)
{
	json_t *reasons = json_array(), *recovery;
	json_t *etcd = survey_read(&order->client, SURVEY_OUTLINE, reasons);
	size_t i;

	json_array_foreach(json_object_get(etcd, "recoveries"), i, recovery)
		if (order_covers(order, recovery))
			json_array_append_new(reasons, verdict_on_recovery(recovery));
	if (etcd && json_array_size(reasons))
		order_add_failures(order, reasons);
	json_decref(etcd);
	return reasons;
}

static const char *order_await(struct order *order)
{
	for (;;) {
		json_t *reasons = order_reasons_to_wait(order);
		const char *reason = json_string_value(json_array_get(reasons, 0));
		bool ended = !reason, goes_on = reason && vigil_wait(&order->vigil, "%s", reason);

		json_decref(reasons);
		if (ended)
			return NULL;
		if (!goes_on)
			return arena_printf(
				order->client.arena,
				"node %s is doomed but not yet fenced, and its peers go on "
				"trying: %s",
				order->node.text, order->vigil.reason);
	}
}

/* A disk shuts the node out of one volume only, and some may have had no peer. */
static const char *order_check_nothing_left(const struct order *order, const struct muster *after)
{
	for (size_t i = 0; i < after->seat_count; i++) {
		const struct seat *seat = &after->seats[i];

		if (!node_is(&seat->owner.identity.node, &order->node) ||
		    census_knows_stopped(&after->census, &seat->owner.identity))
			continue;
		for (size_t j = 0; j < order->muster.seat_count; j++)
			if (identity_is(&order->muster.seats[j].owner.identity,
					&seat->owner.identity))
				return arena_printf(
					order->client.arena,
					"node %s is cut off from the volumes that it shared, but "
					"may "
					"still write volume %s, where nobody could fence it",
					order->node.text, seat->volume);
	}
	return muster_check_sound(after);
}

static bool has_stopped(const struct census *census, const struct node_name *node)
{
	for (size_t i = 0; i < census->doom_count; i++)
		if (node_is(&census->dooms[i].victim.node, node) &&
		    !census_knows_stopped(census, &census->dooms[i].victim))
			return false;
	return true;
}

static const char *order_describe(struct order *order, json_t **result)
{
	struct muster after = { 0 };
	const char *failure = muster_read(&after, &order->client);
	json_t *fences = json_array();

	failure = failure ? failure : order_check_nothing_left(order, &after);
	if (!failure && history_read(&order->client, fences))
		failure = client_explain(&order->client);
	for (size_t i = json_array_size(fences); i--;)
		if (!order_covers(order, json_array_get(fences, i)))
			json_array_remove(fences, i);
	if (!failure)
		*result = json_pack("{ss sb sO}", "node", order->node.text, "stopped",
				    has_stopped(&after.census, &order->node), "fences", fences);
	json_decref(fences);
	muster_fini(&after);
	return failure;
}

static void print_outcome(const json_t *result, const char *unless_stopped)
{
	print_line("node %s is fenced, and %s", field_text(result, "node"),
		   json_is_true(json_object_get(result, "stopped")) ? "has stopped"
								    : unless_stopped);
	history_print(json_object_get(result, "fences"));
}

static void print_result(const json_t *result)
{
	print_outcome(result, "may still be running; reboot it");
}

static void print_result_on_etlmfs(const json_t *result)
{
	print_outcome(result,
		      "may still be running; \"etlm status\" shows what that leaves set aside");
}

static int fence_run(struct invocation *invocation)
{
	struct order order = { 0 };
	int exit_code = EXIT_SUCCESS;
	json_t *result = NULL;
	const char *failure;

	snprintf(order.node.text, sizeof(order.node.text), "%s", invocation_node(invocation));
	vigil_init(&order.vigil, invocation);
	order.domain = domain_choose(invocation);
	failure = muster_connect(&order.client, &order.domain->config);
	failure = failure ? failure : order_doom(&order);
	failure = failure ? failure : order_await(&order);
	failure = failure ? failure : order_describe(&order, &result);
	if (failure)
		exit_code = invocation_fail(invocation, "%s", failure);
	else
		invocation_print(invocation, result,
				 order.domain->is_etlmfs ? print_result_on_etlmfs : print_result);
	vigil_fini(&order.vigil);
	muster_fini(&order.muster);
	client_fini(&order.client);
	return exit_code;
}

const struct command fence_command = {
	.name = "fence",
	.operand = "NODE",
	.summary = "cut NODE off, live or not, and wait until its locks are free",
	.options = OPTIONS(VIGIL_TIMEOUT_OPTION, DOMAIN_OPTION),
	.details =
		"Has NODE's peers fence it and recover its locks, as if it had died. It loses "
		"what\n"
		"it has not yet written, may be powered off, and must reboot to come back. This\n"
		"cannot be undone: a timeout or Ctrl-C ends only the waiting.\n"
		"On an etlmfs volume it is only NODE's mount that ends, and can be made again.\n"
		"\nExamples:\n  etlm fence n3\n  etlm fence n3 --timeout 30s\n"
		"  etlm fence -- test      for a node that is named like a command\n"
		"\nExit codes:\n  0  it is fenced\n"
		"  1  refused, not finished in time, or etcd did not answer\n",
	.run = fence_run,
};
