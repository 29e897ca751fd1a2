/* SPDX-License-Identifier: Apache-2.0 */
/* This node's place in sysfs and its notes, which last one boot and outlive the daemon. */
#ifndef ETLM_FENCE_SITE_H
#define ETLM_FENCE_SITE_H

#include "fence/host.h"

/* Constant, and without pointers to anything that the fencer's user frees. */
struct site {
	const struct fence_host *host;
	struct identity self;
	unsigned command_timeout_ms; /* leaves a try the time for another path */
	unsigned drain_ms;
	char cluster[sizeof(((struct config *)0)->cluster)];
	char notes[sizeof(((struct config *)0)->socket) + 8]; /* a folder */
};

void site_init(struct site *site, const struct fence_host *host, const struct config *config,
	       const struct identity *self);

/* These two are PATH()s. GFS2's folder exists from before the first write until the unmount. */
#define GFS2_PATH(site, volume, file)                                                              \
	PATH("%s/fs/gfs2/%s:%s/%s", (site)->host->sysfs, (site)->cluster, volume, file)
/* The note that @volume uses @thing, a disk or the watchdog. */
#define USE_PATH(site, thing, volume) PATH("%s/%s@%s", (site)->notes, thing, volume)

/* Replaces the note at @path in one step. Returns 0 or a negative errno. */
int site_note(const struct site *site, const char *path, const char *text);
bool site_has_mounted(const struct site *site, const char *volume);
/* Whether a volume that is still mounted has a note that it uses @thing. */
bool site_uses(const struct site *site, const char *thing);

#endif
