// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/spokesman.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/control.h"
#include "fs/inspect/nameplate.h"
#include "fs/inspect/search.h"
#include "inspect/informant.h"

/* The reply is made on the loop, which must not miss a renewal. */
#define MAX_USES 4096

struct statement {
	const char *volume;
	json_t *uses;
	bool more;
};

static bool statement_add(struct statement *statement, struct etlm_name name, struct use use)
{
	statement->more |= json_array_size(statement->uses) == MAX_USES;
	if (statement->more)
		return false;
	use.id = lock_id_make(statement->volume, name);
	use.task.pid = use.task.thread;
	json_array_append_new(statement->uses, use_to_json(&use));
	return true;
}

static void statement_add_inode(void *statement, const struct fs_lock *lock,
				enum fs_contest contest)
{
	static const enum role roles[] = { [FS_AWAITED] = ROLE_WAITS,
					   [FS_RELEASING] = ROLE_CACHES,
					   [FS_PUBLISHING] = ROLE_WRITES_BACK };
	const int64_t age_ms = MAX((int64_t)(clock_unix_ms() - lock->since_ms), 0);

	statement_add(statement, (struct etlm_name){ ETLM_INODE, lock->inode },
		      (struct use){ .role = roles[contest],
				    .bytes = etlm_whole_file(fs_shown_mode(lock->mode)),
				    .task.thread = (int)lock->pid,
				    .asked_ms = contest == FS_AWAITED ? age_ms : UNKNOWN_MS });
}

static bool statement_add_user(void *statement, const struct lock_user *user)
{
	const int64_t age_ms = (int64_t)(clock_now_ms() - user->since_ms);

	return statement_add(statement, fs_shown_name(user->number),
			     (struct use){ .role = user->since_ms ? ROLE_WAITS : ROLE_HOLDS,
					   .bytes = user->extent,
					   .task.thread = user->thread,
					   .asked_ms = user->since_ms ? age_ms : UNKNOWN_MS });
}

static json_t *spokesman_reply(void *arg)
{
	const struct spokesman *spokesman = arg;
	struct statement statement = { .volume = spokesman->volume, .uses = json_array() };

	fs_visit_contested(spokesman->channel->fs, statement_add_inode, &statement);
	locks_visit(spokesman->channel->locks, statement_add_user, &statement);
	return json_pack("{so sb}", "uses", statement.uses, "more", statement.more);
}

void spokesman_start(struct spokesman *spokesman, const struct report *report,
		     const struct channel *channel)
{
	const struct config *config = &report->volume->config;
	int error = nameplate_write(report->volume->berth.volumes_folder,
				    channel->attachment.number, config->cluster, config->node);

	if (error)
		log_line(LOG_WARNING, "etlm will not find this mount by itself error=\"%s\"",
			 strerror(-error));
	*spokesman = (struct spokesman){ .volume = config->cluster, .channel = channel };
	if (report->control)
		control_add_request(report->control, FS_LOCKS_REQUEST, spokesman_reply, spokesman);
	spokesman->informant = informant_start_with(config, fs_search);
}

void spokesman_stop(struct spokesman *spokesman)
{
	if (spokesman->informant)
		informant_stop(spokesman->informant);
}
