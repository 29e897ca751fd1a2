// SPDX-License-Identifier: Apache-2.0
#include "daemon/voter_notes.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/must.h"
#include "config/voters.h"
#include "etcd/grpc_transport.h"

#define LOOK_MS 1000

struct voter_notes {
	uv_timer_t timer;
	const struct config *config;
	const struct etcd_transport *transport;
	char *noted;
};

/* It writes only when the voters change, and to a file system in memory. */
static void voter_notes_look(uv_timer_t *timer)
{
	struct voter_notes *notes = timer->data;
	const char *voters = etcd_grpc_voters(notes->transport);

	if (!voters || (notes->noted && strcmp(voters, notes->noted) == 0))
		return;
	if (voters_note(notes->config, voters))
		log_line(LOG_WARNING, "cannot note etcd's voters error=\"%m\"");
	free(notes->noted);
	notes->noted = strdup(voters);
}

struct voter_notes *voter_notes_open(uv_loop_t *loop, const struct config *config,
				     const struct etcd_transport *transport)
{
	struct voter_notes *notes = must_calloc(1, sizeof(*notes));

	notes->config = config;
	notes->transport = transport;
	uv_timer_init(loop, &notes->timer);
	notes->timer.data = notes;
	if (config->access.discover)
		uv_timer_start(&notes->timer, voter_notes_look, 0, LOOK_MS);
	return notes;
}

static void voter_notes_free(uv_handle_t *timer)
{
	struct voter_notes *notes = timer->data;

	free(notes->noted);
	free(notes);
}

void voter_notes_close(struct voter_notes *notes)
{
	uv_close((uv_handle_t *)&notes->timer, voter_notes_free);
}
