// SPDX-License-Identifier: Apache-2.0
/* etlm leave: takes this node, or a dead one, out of a colocated etcd. */
#include <glob.h>

#include "cli/fields.h"
#include "cli/setup/address.h"
#include "cli/setup/colocation.h"
#include "cli/setup/invitation.h"
#include "cli/setup/local_etcd.h"
#include "cli/setup/store.h"
#include "cli/setup/units.h"
#include "tool/print.h"
#include "tool/text.h"

/* Unlike the mount table, it has those of other namespaces, and those unmounted lazily. */
#define MOUNTED_VOLUMES "/sys/fs/gfs2/%s:*"

struct leaving {
	struct colocation colocation;
	const char *dead; /* the name or address of another node; NULL if this one leaves */
	bool force;
	bool was_member, is_out;
};

/* The daemon also knows of a volume that is unmounted and has yet to give up its locks. */
static bool leave_check_unmounted(struct colocation *colocation)
{
	struct setup *setup = colocation->setup;
	const struct config *config = draft_parse(colocation->draft);
	json_t *status = config ? units_ask_daemon(setup, config) : NULL;
	const char *name =
		field_text(json_array_get(json_object_get(status, "volumes"), 0), "name");
	glob_t found = { 0 };

	/* A join that has not got far has written no configuration. */
	setup->refused = false;
	if (glob(arena_printf(setup->arena, MOUNTED_VOLUMES, colocation->membership.cluster), 0,
		 NULL, &found) == 0)
		name = arena_printf(setup->arena, "%s", strrchr(found.gl_pathv[0], '/') + 1);
	globfree(&found);
	return !*name ||
	       setup_refuse(setup, "volume %s is mounted here; \"etlm drain\" unmounts it", name);
}

static const struct peer *leave_find_dead(const struct ensemble *ensemble, const char *dead)
{
	const char *url = local_etcd_peer_url(ensemble->setup->arena, dead);

	for (const struct peer *peer = ensemble->peers; peer < ensemble->peers + ensemble->count;
	     peer++)
		if (strcmp(peer->name, dead) == 0 || strcmp(peer->url, url) == 0)
			return peer;
	return NULL;
}

static bool leave_refuse_unknown(const struct ensemble *ensemble, const char *dead)
{
	const char *names = "";

	for (size_t i = 0; i < ensemble->count; i++)
		names = arena_printf(ensemble->setup->arena, "%s %s", names,
				     ensemble->peers[i].name);
	return setup_refuse(ensemble->setup, "etcd has no member \"%s\"; it has%s", dead, names);
}

/* A voter that stays and is healthy, if enough are. */
static const struct peer *leave_find_heir(const struct ensemble *ensemble,
					  const struct peer *leaver, const bool *healthy)
{
	size_t needed = (ensemble->voters - 1) / 2 + 1, count = 0;
	const struct peer *heir = NULL;
	const char *silent = "";

	for (size_t i = 0; i < ensemble->count; i++) {
		const struct peer *peer = &ensemble->peers[i];

		if (peer == leaver || peer->learner)
			continue;
		count += healthy[i];
		if (healthy[i])
			heir = peer;
		else
			silent = arena_printf(ensemble->setup->arena, "%s %s", silent, peer->name);
	}
	if (count >= needed)
		return heir;
	setup_refuse(ensemble->setup,
		     "etcd would lose its quorum; first bring back, or remove with \"etlm leave "
		     "NODE\", those that do not answer:%s",
		     silent);
	return NULL;
}

/* A leader that removes itself stops before the others need have heard that it is done. */
static bool leave_prepare_voter(struct leaving *leaving, const struct peer *leaver)
{
	struct ensemble *ensemble = &leaving->colocation.ensemble;
	const bool *healthy = ensemble_check_health(ensemble);
	bool answers = healthy && healthy[leaver - ensemble->peers];
	const struct peer *heir;

	if (leaving->dead && answers)
		return setup_refuse(ensemble->setup,
				    "member \"%s\" answers; run \"etlm leave\" on that node",
				    leaver->name);
	heir = healthy ? leave_find_heir(ensemble, leaver, healthy) : NULL;
	if (!heir || (answers && !ensemble_hand_over(ensemble, leaver, heir)))
		return false;
	/* If this run ends here, the next has to know whom to ask. */
	ensemble->endpoint = heir->endpoint;
	endpoints_prefer(ensemble->membership->endpoints, heir->endpoint);
	return membership_save(ensemble->setup, ensemble->membership);
}

/* Another machine may have this one's address by now, or be the original of which this is a copy.
 */
static bool leave_is_own(const struct ensemble *ensemble, const struct peer *peer)
{
	const struct membership *membership = ensemble->membership;
	struct peer_status status;

	return strcmp(peer->id, membership->member) == 0 &&
	       (address_is_own(ensemble->setup->arena, membership->address) ||
		!ensemble_ask_status(ensemble->setup, peer->endpoint, &status));
}

static bool leave_step(struct leaving *leaving)
{
	struct ensemble *ensemble = &leaving->colocation.ensemble;
	const struct peer *leaver;

	if (!ensemble_survey(ensemble))
		return false;
	leaver = leaving->dead ? leave_find_dead(ensemble, leaving->dead)
			       : ensemble_find_own(ensemble);
	if (!leaver && leaving->dead && !leaving->was_member)
		return leave_refuse_unknown(ensemble, leaving->dead);
	if (!leaver || (!leaving->dead && !leave_is_own(ensemble, leaver)))
		return leaving->is_out = true;
	if (!leaver->learner && ensemble->voters == 1) {
		leaving->is_out = leaving->force && !leaving->dead;
		return leaving->is_out ||
		       setup_refuse(
			       ensemble->setup,
			       "\"%s\" is etcd's last member; to end the cluster, unmount on all "
			       "nodes and run \"etlm leave --force\" on that one",
			       leaver->name);
	}
	leaving->was_member = true;
	if (!ensemble_has_turn(ensemble))
		return ensemble_take_turn(ensemble);
	leaving->is_out = (leaver->learner || leave_prepare_voter(leaving, leaver)) &&
			  ensemble_remove(ensemble, leaver);
	return leaving->is_out;
}

static bool leave_etcd(struct leaving *leaving)
{
	struct ensemble *ensemble = &leaving->colocation.ensemble;
	struct setup *setup = ensemble->setup;

	setup_say(setup, "asking etcd for its members");
	while (!leaving->is_out && setup_may_go_on(setup, leave_step(leaving)))
		continue;
	ensemble_end_turn(ensemble);
	if (leaving->is_out || setup->refused || ensemble->endpoint || leaving->dead)
		return leaving->is_out;
	if (!leaving->force)
		return setup_fail(setup, "%s; if the cluster is gone for good, add --force",
				  setup->error);
	setup_say(setup, "etcd did not answer, and may still count this node as a voter");
	return true;
}

static bool leave_remove_invitation(struct setup *setup, const char *cluster)
{
	const char *path = setup_path(setup, INVITATION_FILE);

	return !invitation_may_replace(setup, path, cluster) || store_remove(setup, path);
}

/* A mount can succeed until etlmd has stopped. That volume then needs it back at once. */
static bool leave_stop_daemon(struct colocation *colocation)
{
	struct setup *setup = colocation->setup;

	if (!leave_check_unmounted(colocation) || !units_disable_and_stop(setup, DAEMON_UNIT))
		return false;
	if (leave_check_unmounted(colocation))
		return true;
	if (units_command(setup, "start", NULL, DAEMON_UNIT))
		units_command(setup, "enable", NULL, DAEMON_UNIT);
	return false;
}

static bool leave_clean_up(struct colocation *colocation)
{
	struct setup *setup = colocation->setup;

	return leave_stop_daemon(colocation) &&
	       local_etcd_discard(setup, &colocation->membership) &&
	       colocation_unconfigure(colocation) && pki_remove(setup) &&
	       leave_remove_invitation(setup, colocation->membership.cluster) &&
	       membership_remove(setup);
}

static json_t *leave_work(struct setup *setup)
{
	struct leaving leaving = {
		.dead = setup->invocation->operand,
		.force = invocation_option(setup->invocation, "force"),
	};
	struct colocation *colocation = &leaving.colocation;
	const struct membership *membership = &colocation->membership;

	if (leaving.dead && !*leaving.dead)
		invocation_refuse("no node can be named", leaving.dead);
	if (store_has(setup_path(setup, MEMBERSHIP_FILE)) && !colocation_open(colocation, setup))
		return NULL;
	if (!membership->cluster)
		return json_pack("{sb}", "colocated", false);
	if (leaving.dead ? !leave_etcd(&leaving)
			 : !leave_check_unmounted(colocation) ||
				   (*membership->member && !leave_etcd(&leaving)) ||
				   !leave_clean_up(colocation))
		return NULL;
	return json_pack("{sb ss so}", "colocated", true, "cluster", membership->cluster, "node",
			 leaving.dead ? text_to_json(leaving.dead, strlen(leaving.dead))
				      : json_string(membership->node));
}

static void leave_print(const json_t *result)
{
	if (json_is_true(json_object_get(result, "colocated")))
		print_line("node %s has left cluster \"%s\"", field_text(result, "node"),
			   field_text(result, "cluster"));
	else
		print_line("etcd is not colocated with this node; nothing to do");
}

static int leave_run(struct invocation *invocation)
{
	return setup_run(invocation, leave_work, leave_print);
}

const struct command leave_command = {
	.name = "leave",
	.operand = "[NODE]",
	.summary = "take this node, or a dead one, out of the colocated etcd",
	.options = OPTIONS({ "force", NULL, "even as the last member, or if etcd never answers" },
			   SETUP_TIMEOUT_OPTION),
	.details =
		"Removes this node's etcd member, stops and disables etlmd and etcd, and deletes\n"
		"etcd's data and the keys. It refuses while a GFS2 volume is mounted here, and if\n"
		"etcd would lose its quorum.\n"
		"\nWith NODE, a name or an address, it only removes the member of that node, "
		"which\n"
		"must not answer. That does not fence it.\n"
		"\nExamples:\n  etlm drain && etlm leave\n  etlm leave n3\n"
		"\nExit codes:\n  0  it has left, or etcd is not colocated\n"
		"  1  refused, or a step failed\n",
	.run = leave_run,
};
