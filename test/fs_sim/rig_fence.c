// SPDX-License-Identifier: Apache-2.0
/* Dooms and fences absent boots through etcd's back door, as test/sim shows that survivors do. */
#include "base/must.h"
#include "etcd/schema.h"
#include "fs_sim/rig.h"
#include "sim/trace.h"

struct rig_boot {
	struct rig_node *node;
	struct identity identity;
	uint64_t generation, doomed_ms;
	bool over;
};

void rig_note_boot(struct rig_node *node)
{
	*APPEND(node->rig->boots, node->rig->boot_count) =
		(struct rig_boot){ node, node->options.self,
				   .generation = node->session.guard.generation };
}

static const char *node_key(const struct rig_node *node, const char *table)
{
	return schema_node_key(node->rig->arena, RIG_VOLUME, table, &node->options.self.node);
}

void rig_excuse_boot(struct rig_node *node)
{
	for (size_t i = 0; i < node->rig->boot_count; i++)
		if (identity_is(&node->rig->boots[i].identity, &node->options.self))
			node->rig->boots[i].over = true;
	memory_etcd_poke(node->rig->etcd, node_key(node, "node/member"), NULL);
}

static bool key_names_boot(const struct rig_boot *boot, const char *table)
{
	const struct etcd_kv *kvs;

	return memory_etcd_peek(boot->node->rig->etcd, etcd_key(node_key(boot->node, table)),
				&kvs) &&
	       strstr(kvs->value,
		      arena_printf(boot->node->rig->arena, "boot=%s ", boot->identity.boot));
}

static void boot_doom(const struct rig_boot *boot, bool shut_out)
{
	struct rig *rig = boot->node->rig;
	const struct doom doom = { boot->identity, .shut_out = shut_out };

	TRACE("%s is %s", boot->identity.boot, shut_out ? "shut out" : "doomed");
	memory_etcd_poke(rig->etcd, schema_doom_key(rig->arena, RIG_VOLUME, &boot->identity),
			 schema_doom_value(rig->arena, &doom));
}

static void boot_fence(struct rig_boot *boot)
{
	struct rig_node *node = boot->node;
	struct rig *rig = node->rig;

	node->shut_out |= identity_is(&boot->identity, &node->options.self);
	boot_doom(boot, true);
	if (key_names_boot(boot, "gen"))
		memory_etcd_poke(rig->etcd, node_key(node, "gen"),
				 schema_node_generation_value(rig->arena, boot->generation + 1,
							      &boot->identity));
	boot->over = true;
}

void rig_fence_absent(struct rig *rig)
{
	for (size_t i = 0; i < rig->boot_count; i++) {
		struct rig_boot *boot = &rig->boots[i];

		if (boot->over)
			continue;
		if (boot->doomed_ms && rig->now_ms - boot->doomed_ms >= rig->fence_ms) {
			boot_fence(boot);
		} else if (!boot->doomed_ms && !key_names_boot(boot, "node/member")) {
			boot->doomed_ms = rig->now_ms;
			boot_doom(boot, false);
		}
	}
}
