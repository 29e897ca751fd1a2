// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/record.h"

#include "fs/format/keys.h"
#include "fs/inspect/search.h"
#include "inspect/evidence.h"

const char *const record_kind_names[RECORD_KINDS] = { "hold", "claim", "wait", "try" };

struct reader {
	const struct volume_keys *volume;
	const char *space;
	const struct etcd_kv *kv;
	record_fn *take;
	void *arg;
};

static void reader_emit(const struct reader *reader, struct etlm_name name,
			const struct node_name *node, enum record_kind kind,
			struct etlm_extent bytes, const struct etlm_claim *claim)
{
	const bool is_of_mount = reader->volume->files && name.type == ETLM_PLOCK;
	const struct record record = {
		.id = lock_id_make(reader->volume->name,
				   is_of_mount ? fs_shown_name(name.number) : name),
		.node = *node,
		.kind = kind,
		.bytes = bytes,
		.revision = reader->kv->revision,
	};

	reader->take(reader->arg, &record, claim);
}

static bool read_hold(const struct reader *reader)
{
	struct lock_hold hold;

	if (schema_parse_hold(reader->space, reader->kv, &hold) != PARSED)
		return false;
	reader_emit(reader, hold.name, &hold.node, RECORD_HOLD, etlm_whole_file(hold.mode), NULL);
	return true;
}

static bool read_wait(const struct reader *reader)
{
	struct lock_wait wait;
	bool on_bytes;

	if (schema_parse_wait(reader->space, reader->kv, &wait) != PARSED)
		return false;
	on_bytes = wait.name.type == ETLM_PLOCK;
	if (wait_is_live(&wait))
		reader_emit(reader, wait.name, &wait.node,
			    wait.state == WAIT_QUEUED ? RECORD_WAIT : RECORD_TRY,
			    on_bytes ? wait.bytes : etlm_whole_file(wait.wanted), NULL);
	else if (on_bytes && wait.state == WAIT_GRANTED)
		reader_emit(reader, wait.name, &wait.node, RECORD_CLAIM, wait.bytes, NULL);
	return true;
}

static bool read_claim(const struct reader *reader)
{
	struct lock_claim claim;
	struct file_claim file;
	struct etlm_name name;
	struct arena *arena;
	bool readable;

	if (schema_parse_claim(reader->space, reader->kv, &name, &claim) == PARSED) {
		reader_emit(reader, name, &claim.node, RECORD_CLAIM, etlm_whole_file(ETLM_EX),
			    &claim.claim);
		return true;
	}
	arena = arena_new();
	readable =
		schema_parse_file_claim(arena, reader->space, reader->kv, &name, &file) == PARSED;
	for (unsigned i = 0; readable && i < file.bytes.count; i++)
		reader_emit(reader, name, &file.node, RECORD_CLAIM, file.bytes.items[i], NULL);
	arena_free(arena);
	return readable;
}

static void read_range_lock(const struct reader *reader, const struct fs_lock *lock)
{
	const struct etlm_name first = { ETLM_INODE, fs_range_start(lock->inode) };
	struct etlm_claim claim = { 0 };

	for (unsigned i = 0; i < FS_RANGE_INODES; i++)
		etlm_claim_set(&claim, etlm_range_offset(first) + i, ETLM_PR);
	reader_emit(reader, first, &lock->node, RECORD_CLAIM, etlm_whole_file(ETLM_EX), &claim);
}

static bool read_inode_lock(const struct reader *reader)
{
	const struct volume_keys *volume = reader->volume;
	struct fs_lock lock;
	bool waits = fs_parse_wait(volume->files, reader->kv, &lock);

	if (!waits && !fs_parse_lock(volume->files, reader->kv, &lock))
		return false;
	if (fs_is_range(lock.inode)) {
		read_range_lock(reader, &lock);
		return true;
	}
	reader->take(reader->arg,
		     &(struct record){
			     .id = lock_id_make(volume->name,
						(struct etlm_name){ ETLM_INODE, lock.inode }),
			     .node = lock.node,
			     .kind = waits ? RECORD_WAIT : RECORD_HOLD,
			     .bytes = etlm_whole_file(fs_shown_mode(lock.mode)),
			     .revision = reader->kv->revision,
			     .pid = lock.pid,
			     .since_ms = lock.since_ms,
		     },
		     NULL);
	return true;
}

bool record_parse(const struct volume_keys *volume, const struct etcd_kv *kv, record_fn *take,
		  void *arg)
{
	const struct reader reader = { volume, volume->space, kv, take, arg };

	if (volume->files && strncmp(kv->key, volume->files, strlen(volume->files)) == 0)
		return read_inode_lock(&reader);
	switch (schema_kind_of(volume->space, kv->key)) {
	case KEY_HOLD:
		return read_hold(&reader);
	case KEY_WAIT:
		return read_wait(&reader);
	case KEY_CLAIM:
		return read_claim(&reader);
	default:
		return false;
	}
}

int64_t record_age_ms(const struct record *record, uint64_t now_ms)
{
	if (!record->since_ms)
		return UNKNOWN_MS;
	/* That node's clock may be ahead. */
	return now_ms > record->since_ms ? (int64_t)(now_ms - record->since_ms) : 0;
}

json_t *bytes_to_json(const struct lock_id *id, struct etlm_extent bytes)
{
	if (id->name.type != ETLM_PLOCK || bytes.mode == ETLM_NL)
		return json_null();
	return json_pack("{sI so}", "first", (json_int_t)bytes.first, "last",
			 bytes.last == ETLM_LAST_BYTE ? json_null()
						      : json_integer((json_int_t)bytes.last));
}
