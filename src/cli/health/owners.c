// SPDX-License-Identifier: Apache-2.0
#include "cli/health/owners.h"

#include "etcd/schema.h"
#include "fs/format/keys.h"
#include "fs/inspect/search.h"

struct owner_spans owners_locate(struct arena *arena, const char *space, const char *files,
				 struct etlm_name name)
{
	struct etlm_name claimed = name.type == ETLM_PLOCK ? name : etlm_range_of(name);

	if (files && name.type == ETLM_INODE)
		return (struct owner_spans){
			fs_rows(arena, files, FS_LOCKS, name.number),
			fs_rows(arena, files, FS_LOCKS, fs_range_of(name.number)),
		};
	if (files && (name.type == ETLM_FLOCK || name.type == ETLM_PLOCK))
		claimed = fs_table_name(name);
	return (struct owner_spans){
		etcd_prefix(arena, schema_name_prefix(arena, space, KEY_HOLD, name)),
		etcd_prefix(arena, schema_name_prefix(arena, space, KEY_CLAIM, claimed)),
	};
}
