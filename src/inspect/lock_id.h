/* SPDX-License-Identifier: Apache-2.0 */
/* Names a lock across volumes, and some bytes of it. */
#ifndef ETLM_INSPECT_LOCK_ID_H
#define ETLM_INSPECT_LOCK_ID_H

#include <jansson.h>

#include "lock/state.h"

#define VOLUME_NAME_BYTES 64

/* Padded with zeros, so that it can be compared and hashed as bytes. */
struct lock_id {
	struct etlm_name name;
	char volume[VOLUME_NAME_BYTES];
};

struct lock_id lock_id_make(const char *volume, struct etlm_name name);
int lock_id_compare(const struct lock_id *a, const struct lock_id *b);

/* Whether its number is that of an inode. */
static inline bool lock_is_of_file(struct etlm_name name)
{
	return etlm_claimable(name) || name.type == ETLM_FLOCK || name.type == ETLM_PLOCK;
}

/* As in the keys: "inode/0000000000012abc". */
json_t *lock_name_to_json(struct etlm_name name);
bool lock_name_parse(const char *text, struct etlm_name *name);

/* An object with "volume", "lock", "mode", "first" and "last". */
json_t *lock_id_encode(const struct lock_id *id, struct etlm_extent bytes);
bool lock_id_decode(json_t *object, struct lock_id *id, struct etlm_extent *bytes);

#endif
