// SPDX-License-Identifier: Apache-2.0
/* The keys that say which nodes are present, doomed or being fenced. */
#include "base/must.h"
#include "etcd/scan.h"
#include "etcd/schema.h"

const char *schema_census_prefix(struct arena *arena, const char *cluster)
{
	return arena_printf(arena, "%snode/", schema_cluster_prefix(arena, cluster));
}

const char *schema_doom_key(struct arena *arena, const char *cluster, const struct identity *victim)
{
	return arena_printf(arena, "%s/%s",
			    schema_node_key(arena, cluster, "node/doomed", &victim->node),
			    victim->boot);
}

const char *schema_member_value(struct arena *arena, const struct identity *identity,
				const char *version)
{
	return arena_printf(arena, "boot=%s machine=%s version=%s", identity->boot,
			    identity->machine, version);
}

const char *schema_doom_value(struct arena *arena, const struct identity *victim, bool stopped)
{
	return arena_printf(arena, "stopped=%s machine=%s", stopped ? "yes" : "no",
			    victim->machine);
}

const char *schema_fence_value(struct arena *arena, const struct node_name *fencer)
{
	return arena_printf(arena, "fencer=%s", fencer->text);
}

static void scan_doom(struct scan *key, struct scan *value, struct doom *doom)
{
	static const char *const answers[] = { "stopped=no", "stopped=yes" };

	scan_expect(key, "/");
	scan_name(key, doom->victim.boot, sizeof(doom->victim.boot));
	doom->stopped = scan_choice(value, answers, ARRAY_SIZE(answers));
	scan_field(value, " machine=", doom->victim.machine, sizeof(doom->victim.machine));
}

static void scan_member(struct scan *value, struct member *member)
{
	scan_expect(value, "boot=");
	scan_name(value, member->identity.boot, sizeof(member->identity.boot));
	scan_field(value, " machine=", member->identity.machine, sizeof(member->identity.machine));
	scan_expect(value, " version=");
	scan_name(value, member->version, sizeof(member->version));
}

bool schema_parse_census(const char *prefix, const struct etcd_kv *kv, struct census *census)
{
	enum { DOOMED, FENCE, MEMBER, KINDS };
	static const char *const kinds[KINDS] = { "doomed/", "fence/", "member/" };
	struct scan key = scan_key(kv, prefix), value = scan_value(kv);
	unsigned kind = scan_choice(&key, kinds, KINDS);
	struct fence_lock lock = { .revision = kv->revision };
	struct member member = { .revision = kv->revision };
	struct doom doom = { .revision = kv->revision };

	scan_name(&key, lock.victim.text, sizeof(lock.victim.text));
	member.identity.node = doom.victim.node = lock.victim;
	if (kind == DOOMED) {
		scan_doom(&key, &value, &doom);
	} else if (kind == MEMBER) {
		scan_member(&value, &member);
	} else {
		scan_expect(&value, "fencer=");
		scan_name(&value, lock.fencer.text, sizeof(lock.fencer.text));
	}
	if (!scan_finished(&key) || !scan_finished(&value)) {
		census->damaged = true;
		return false;
	}

	if (kind == DOOMED)
		*APPEND(census->dooms, census->doom_count) = doom;
	else if (kind == MEMBER)
		*APPEND(census->members, census->member_count) = member;
	else
		*APPEND(census->locks, census->lock_count) = lock;
	return true;
}
