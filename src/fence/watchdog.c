// SPDX-License-Identifier: Apache-2.0
#include "fence/watchdog.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/must.h"
#include "fence/files.h"

#define THING "watchdog"
#define DOOM_PATH(site) PATH("%s/" THING "-doomed", (site)->notes)
#define TERMS_PATH(site) PATH("%s/" THING "-terms", (site)->notes)
#define TERMS_BYTES sizeof("4294967295 4294967295")
#define MS_PER_S 1000
#define FEED_INTERVAL_MS 250
#define VOUCH_POLL_MS 20
#define VOUCH_PATIENCE_MS 20000

struct watchdog {
	const struct watchdog_io *io;
	const struct site *site;
	const struct flag *closing;
	const char *device;
	unsigned wanted_timeout_s, limit_ms;
	uv_thread_t feeder;
	_Atomic uint64_t vouched_until_ms;

	uv_mutex_t mutex; /* for the rest, and for the notes */
	bool in_use, doomed;
	int fd;	       /* or negative */
	int timeout_s; /* the device's; not positive until it is known */
};

static bool is_vouched_for(struct watchdog *watchdog)
{
	return clock_now_ms() < watchdog->vouched_until_ms;
}

/* Opening and setting the timeout feed the device too, so each needs a vouch. */
static int arm(struct watchdog *watchdog)
{
	if (watchdog->fd < 0) {
		if (!is_vouched_for(watchdog))
			return -ETIMEDOUT;
		watchdog->fd = watchdog->io->open(watchdog->device);
		if (watchdog->fd < 0)
			return watchdog->fd;
	}
	if (watchdog->timeout_s <= 0) {
		if (!is_vouched_for(watchdog))
			return -ETIMEDOUT;
		watchdog->timeout_s =
			watchdog->io->set_timeout(watchdog->fd, watchdog->wanted_timeout_s);
	}
	return watchdog->timeout_s < 0 ? watchdog->timeout_s : 0;
}

static void disarm_if_unused(struct watchdog *watchdog)
{
	if (watchdog->doomed || site_uses(watchdog->site, THING))
		return;
	/* An earlier daemon left it running. */
	if (watchdog->in_use && watchdog->fd < 0)
		watchdog->fd = watchdog->io->open(watchdog->device);
	if (watchdog->fd >= 0) {
		watchdog->io->disarm(watchdog->fd);
		watchdog->io->close(watchdog->fd);
	}
	watchdog->in_use = false;
	watchdog->fd = -1;
	watchdog->timeout_s = 0;
}

/* Returns whether the device goes hungry. */
static bool feed(struct watchdog *watchdog)
{
	bool hungry;

	uv_mutex_lock(&watchdog->mutex);
	hungry = watchdog->in_use && (arm(watchdog) || !is_vouched_for(watchdog));
	if (watchdog->in_use && !hungry)
		watchdog->io->feed(watchdog->fd);
	uv_mutex_unlock(&watchdog->mutex);
	return hungry;
}

static void run_feeder(void *arg)
{
	struct watchdog *watchdog = arg;
	bool was_hungry = false;

	while (wait_readable(-1, clock_now_ms() + FEED_INTERVAL_MS, watchdog->closing) ==
	       -ETIMEDOUT) {
		bool hungry = feed(watchdog);

		if (hungry && !was_hungry)
			log_line(LOG_WARNING, "watchdog unfed: this node resets unless etcd "
					      "confirms its membership");
		was_hungry = hungry;
	}
}

/* Peers go by the time that the mount published, whatever the configuration says by now. */
static void inherit_terms(struct watchdog *watchdog)
{
	char text[TERMS_BYTES], *rest;

	if (!file_read(TERMS_PATH(watchdog->site), text, sizeof(text)))
		return;
	watchdog->limit_ms = (unsigned)strtoul(text, &rest, 10);
	watchdog->wanted_timeout_s = (unsigned)strtoul(rest, NULL, 10);
}

static int note_use(const struct watchdog *watchdog, const char *volume)
{
	const struct site *site = watchdog->site;
	char terms[TERMS_BYTES];
	int status;

	snprintf(terms, sizeof(terms), "%u %u", watchdog->limit_ms, watchdog->wanted_timeout_s);
	status = site_note(site, TERMS_PATH(site), terms);
	return status ? status : site_note(site, USE_PATH(site, THING, volume), "");
}

struct watchdog *watchdog_new(const struct config *config, const struct site *site,
			      const struct flag *closing)
{
	struct watchdog *watchdog = must_calloc(1, sizeof(*watchdog));

	watchdog->io = site->host->watchdog;
	watchdog->site = site;
	watchdog->closing = closing;
	watchdog->device = config->fence.watchdog.device;
	watchdog->wanted_timeout_s = config->fence.watchdog.timeout_s;
	watchdog->limit_ms = MS_PER_S * config->fence.watchdog.outage_s;
	watchdog->doomed = file_exists(DOOM_PATH(site));
	watchdog->in_use = watchdog->doomed || site_uses(site, THING);
	if (watchdog->in_use)
		inherit_terms(watchdog);
	watchdog->fd = -1;
	ASSERT(uv_mutex_init(&watchdog->mutex) == 0);
	ASSERT(uv_thread_create(&watchdog->feeder, run_feeder, watchdog) == 0);
	return watchdog;
}

void watchdog_free(struct watchdog *watchdog)
{
	uv_thread_join(&watchdog->feeder);
	disarm_if_unused(watchdog);
	if (watchdog->fd >= 0)
		watchdog->io->close(watchdog->fd);
	uv_mutex_destroy(&watchdog->mutex);
	free(watchdog);
}

void watchdog_vouch(struct watchdog *watchdog, uint64_t asked_ms)
{
	if (asked_ms + watchdog->limit_ms > watchdog->vouched_until_ms)
		watchdog->vouched_until_ms = asked_ms + watchdog->limit_ms;
}

/*
 * The device's timeout counts three times: a feeding may stall for one after its check, and the
 * kernel feeds once more when the daemon dies. A tenth is added for the device's clock.
 */
static int reset_within_ms(const struct watchdog *watchdog)
{
	int sum_ms = (int)watchdog->limit_ms + 3 * MS_PER_S * watchdog->timeout_s;

	return sum_ms + sum_ms / 10;
}

int watchdog_get(struct watchdog *watchdog, const char *volume)
{
	uint64_t deadline_ms = clock_now_ms() + VOUCH_PATIENCE_MS;
	int result;

	while (!is_vouched_for(watchdog) && clock_now_ms() < deadline_ms) {
		if (wait_readable(-1, clock_now_ms() + VOUCH_POLL_MS, watchdog->closing) ==
		    -ECANCELED)
			return -ECANCELED;
	}
	uv_mutex_lock(&watchdog->mutex);
	result = arm(watchdog);
	if (!result)
		result = note_use(watchdog, volume);
	if (result) {
		disarm_if_unused(watchdog);
	} else {
		watchdog->in_use = true;
		result = reset_within_ms(watchdog);
	}
	uv_mutex_unlock(&watchdog->mutex);
	return result;
}

void watchdog_put(struct watchdog *watchdog, const char *volume)
{
	uv_mutex_lock(&watchdog->mutex);
	if (unlink(USE_PATH(watchdog->site, THING, volume)) == 0)
		watchdog->in_use = true; /* even if it was unmounted before this daemon began */
	disarm_if_unused(watchdog);
	uv_mutex_unlock(&watchdog->mutex);
}

void watchdog_doom(struct watchdog *watchdog, const char *volume)
{
	uv_mutex_lock(&watchdog->mutex);
	if (file_exists(USE_PATH(watchdog->site, THING, volume))) {
		/* A note of use counts only until the unmount. */
		int status = site_note(watchdog->site, DOOM_PATH(watchdog->site), "");

		if (status)
			log_line(LOG_ERROR, "watchdog note lost; reboot this node error=\"%s\"",
				 strerror(-status));
		watchdog->in_use = watchdog->doomed = true;
	}
	uv_mutex_unlock(&watchdog->mutex);
}
