// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/life.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/reactor.h"
#include "daemon/voter_notes.h"
#include "etcd/grpc_transport.h"
#include "fs/mount/channel.h"
#include "fs/mount/spokesman.h"

/* The loop's timers stand still while the machine sleeps, so no wait is longer than this. */
#define LOOK_MS 250
/* For the device's last jobs after a fence, and for giving up the slot. */
#define PARTING_MS 10000
#define SILENCE_MS 2000

enum stage {
	JOINING,
	SERVING,
	DRAINING, /* the connection has ended, but not all requests */
	CLOSING,  /* the file system publishes all */
	FAILING,  /* it is waited for, to become idle */
	LEAVING,  /* the slot, and with it the callers' locks */
	OVER,
};

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

/* One of the session's times, and the same on the clock that counts the machine's sleep. */
struct moment {
	uint64_t loop_ms, boot_ms;
};

/* Belongs to the loop's thread. */
struct life {
	struct reactor_guest guest;
	struct mount_volume *volume;
	const struct mount_options *options;
	void (*mounted)(void);
	struct life_outcome outcome;

	enum stage stage;
	uint64_t since_ms;    /* of the stage */
	uint64_t detached_ms; /* until the connection is aborted; else 0 */
	struct moment present, vouched;
	bool has_noted_boot, has_explained, stop_asked, detaching;

	uv_loop_t loop;
	uv_signal_t signals[ARRAY_SIZE(stop_signals)];
	uv_work_t detach;
	struct node *node;
	struct session *session;
	struct own_link link;
	struct locks locks;
	struct mount_host host;
	struct channel channel;
	struct report report;
	struct spokesman spokesman;
	struct fs *fs;
};

static void life_enter(struct life *life, enum stage stage)
{
	ASSERT(stage > life->stage);
	if (life->stage <= SERVING && stage > SERVING) {
		berth_begin_leaving(&life->volume->berth);
		locks_stop(&life->locks);
	}
	life->stage = stage;
	life->since_ms = clock_boot_ms();
	if (stage == LEAVING)
		own_link_leave(&life->link);
	if (stage == OVER)
		uv_stop(&life->loop);
}

static void life_refuse(struct life *life, const struct problem *problem)
{
	life->outcome = (struct life_outcome){ EXIT_MOUNT_FAILED, *problem, false };
	life_enter(life, LEAVING);
}

/* The dead mount stays, so that nothing is written to the folder beneath it. */
static void life_fence_self(struct life *life, const char *reason)
{
	log_line(LOG_ERROR,
		 "fencing itself volume=%s node=%s reason=\"%s\" unpublished_bytes=%" PRIu64,
		 life->volume->config.cluster, life->volume->config.node, reason,
		 fs_status(life->fs).dirty_bytes);
	life->host.writes_until_ms = 0;
	life->outcome.exit_code = EXIT_FENCED;
	fs_fail(life->fs);
	attachment_abort(&life->channel.attachment);
	life_enter(life, FAILING);
}

static uint64_t moment_update(struct moment *moment, uint64_t loop_ms)
{
	if (loop_ms != moment->loop_ms)
		*moment = (struct moment){ loop_ms, clock_boot_ms() - (clock_now_ms() - loop_ms) };
	return moment->boot_ms;
}

/*
 * Peers with only a timer wait for one lease after ours has ended, and for two after an order to
 * fence us. An order leaves the lease alone, so renewals do not suffice.
 */
static void life_note_renewal(struct life *life)
{
	const struct session *session = life->session;
	const uint64_t present_ms = moment_update(&life->present, session->present_ms);
	const uint64_t vouched_ms = moment_update(&life->vouched, session->vouched_ms);

	life->host.writes_until_ms =
		MIN(present_ms, vouched_ms) + 2000ULL * session->options->lease_s;
}

/* A renewal that comes after the time is up does not count: peers may have acted on that. */
static void life_check_standing(struct life *life)
{
	if (session_standing(life->session) != STANDING_GOOD)
		life_fence_self(life, session_problem(life->session).text);
	else if (clock_boot_ms() >= life->host.writes_until_ms)
		life_fence_self(life, "etcd has not confirmed this node for twice the lease");
	else if (life->stage != CLOSING && fs_has_failed(life->fs))
		life_fence_self(life, "the file system has failed");
	else
		life_note_renewal(life);
}

static void life_mount(struct life *life)
{
	struct mount_volume *volume = life->volume;
	struct problem problem = { 0 };

	if (strcmp(volume->super.uuid, life->session->registration.cluster_uuid) != 0)
		problem_set(&problem, ESTALE, "the volume has just been made anew");
	if (problem.error || !channel_open(&life->channel, life->options, &problem)) {
		life_refuse(life, &problem);
		return;
	}
	life_note_renewal(life);
	life->fs = fs_new(life->session, &volume->super, &life->host.host);
	life->report.fs = life->channel.fs = life->fs;
	spokesman_start(&life->spokesman, &life->report, &life->channel);
	life_enter(life, SERVING);
	log_line(LOG_INFO, "serving volume=%s node=%s path=\"%s\"", volume->config.cluster,
		 volume->config.node, life->options->mount_point);
	life->mounted();
}

static void life_join(struct life *life)
{
	struct mount_volume *volume = life->volume;
	struct volume_status status;
	struct problem problem;

	if (life->session->registered && !life->has_noted_boot)
		berth_note_boot(&volume->berth, &volume->node.self);
	life->has_noted_boot = life->session->registered;
	if (node_volume_status(life->node, 0, &status) && status.is_keyless)
		berth_free_disk(&volume->berth);
	problem_set(&problem, EINTR, "stopped by a signal");
	if (life->link.refusal.error)
		life_refuse(life, &life->link.refusal);
	else if (life->stop_asked)
		life_refuse(life, &problem);
	else if (own_link_has_joined(&life->link))
		life_mount(life);
}

static void life_close_fs(void *arg)
{
	struct life *life = arg;
	int error = fs_close(life->fs);

	if (life->stage != CLOSING)
		return;
	if (error) {
		log_line(LOG_ERROR, "written data has been lost volume=%s",
			 life->volume->config.cluster);
		life->outcome.exit_code = EXIT_MOUNT_FAILED;
	}
	life_enter(life, FAILING);
}

static void life_await_idle(struct life *life, bool is_late)
{
	bool is_idle = fs_is_idle(life->fs) && !life->host.job_count && !life->detaching;

	if (is_idle) {
		life_enter(life, life->outcome.exit_code == EXIT_FENCED ? OVER : LEAVING);
	} else if (is_late) {
		log_line(LOG_ERROR, "ending while the device has not answered");
		life->outcome.is_stuck = true;
		life_enter(life, OVER);
	}
}

/*
 * Files that are still open would keep the connection. But syncfs() may return while the writes of
 * mapped pages are still queued, and an abort discards them.
 */
static void life_await_quiet(struct life *life)
{
	if (!channel_is_quiet(&life->channel, life->detached_ms)) {
		if (clock_boot_ms() < life->detached_ms + PARTING_MS)
			return;
		log_line(LOG_WARNING, "ending while requests still come");
	}
	life->detached_ms = 0;
	attachment_abort(&life->channel.attachment);
}

/* Giving up sooner would lose data, and have peers fence the node. */
static void life_explain_wait(struct life *life)
{
	const uint64_t now_ms = clock_boot_ms(), until_ms = life->host.writes_until_ms;

	if (life->has_explained || now_ms < life->since_ms + SILENCE_MS)
		return;
	life->has_explained = true;
	log_line(LOG_WARNING, "the unmount waits for etcd or the device volume=%s limit_s=%" PRIu64,
		 life->volume->config.cluster, (until_ms - MIN(now_ms, until_ms)) / 1000);
}

static void life_advance(struct life *life)
{
	bool is_late = clock_boot_ms() >= life->since_ms + PARTING_MS;

	if (life->stage == DRAINING || life->stage == CLOSING)
		life_explain_wait(life);
	if (life->stage == JOINING) {
		life_join(life);
	} else if (life->stage == SERVING && life->channel.has_ended) {
		life_enter(life, DRAINING);
	} else if (life->stage == SERVING && life->detached_ms) {
		life_await_quiet(life);
	} else if (life->stage == DRAINING && !life->channel.request_count) {
		life_enter(life, CLOSING);
		fs_spawn(life->fs, &(struct fs_caller){ 0 }, life_close_fs, life);
	} else if (life->stage == FAILING) {
		life_await_idle(life, is_late);
	} else if (life->stage == LEAVING && (life->link.has_left || is_late)) {
		if (!life->link.has_left)
			log_line(LOG_WARNING,
				 "could not give up the slot; peers will fence this node");
		life_enter(life, OVER);
	}
}

static uint64_t life_poll(struct reactor_guest *guest)
{
	struct life *life = (struct life *)guest;
	uint64_t now_ms, wake_ms = NEVER_MS;
	enum stage before;

	do {
		before = life->stage;
		if (before >= SERVING && before <= CLOSING)
			life_check_standing(life);
		now_ms = clock_boot_ms();
		if (life->fs)
			wake_ms = fs_poll(life->fs, now_ms);
		life_advance(life);
	} while (life->stage != before);
	return wake_ms > now_ms ? MIN(wake_ms - now_ms, LOOK_MS) : 0;
}

static void life_free_fs(struct reactor_guest *guest)
{
	struct life *life = (struct life *)guest;

	if (life->fs)
		fs_free(life->fs);
}

static void life_detach(uv_work_t *work)
{
	attachment_detach(&((struct life *)work->data)->channel.attachment);
}

static void life_take_detachment(uv_work_t *work, int status)
{
	struct life *life = work->data;

	(void)status;
	life->detaching = false;
	life->detached_ms = clock_boot_ms();
}

static void life_take_signal(uv_signal_t *signal, int number)
{
	struct life *life = signal->data;

	if (life->stop_asked)
		return;
	log_line(LOG_INFO, "stopping signal=%d", number);
	life->stop_asked = true;
	if (life->stage != SERVING)
		return;
	life->detaching = true;
	life->detach.data = life;
	uv_queue_work(&life->loop, &life->detach, life_detach, life_take_detachment);
}

static struct reactor *life_start(struct life *life)
{
	struct mount_volume *volume = life->volume;
	const struct config *config = &volume->config;
	const struct etcd_grpc_options etcd = { (const char *const *)config->endpoints,
						config->endpoint_count, config->timeout_ms,
						&config->access };
	struct reactor_parts parts = { .link = &life->link.link, .guest = &life->guest };
	uv_loop_t *loop = &life->loop;
	struct reactor *reactor;

	ASSERT(uv_loop_init(loop) == 0);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++) {
		uv_signal_init(loop, &life->signals[i]);
		life->signals[i].data = life;
		uv_signal_start(&life->signals[i], life_take_signal, stop_signals[i]);
	}
	own_link_init(&life->link, loop, config->cluster);
	mount_host_init(&life->host, loop, &volume->device);
	parts.transport = etcd_lean_open(loop, &etcd);
	etcd_grpc_seek_leader(parts.transport);
	parts.fencer = fencer_open_on(&volume->fence_host, loop, config, &volume->node.self);
	reactor = reactor_open(loop, &volume->node, &parts);
	life->node = reactor_node(reactor);
	life->session = node_session(life->node);
	report_open(&life->report, loop, life->node, parts.transport);
	return reactor;
}

struct life_outcome life_run(struct mount_volume *volume, const struct mount_options *options,
			     void (*mounted)(void))
{
	/* A thread that is stuck may come back to it. */
	static struct life life;
	struct voter_notes *voters;
	struct reactor *reactor;
	int64_t lease;

	life = (struct life){ .guest = { life_poll, life_free_fs },
			      .volume = volume,
			      .options = options,
			      .mounted = mounted,
			      .locks = { .link = &life.link },
			      .channel = { .host = &life.host, .locks = &life.locks },
			      .report = { .options = options, .volume = volume } };
	reactor = life_start(&life);
	voters = voter_notes_open(&life.loop, &volume->config, life.session->transport);
	uv_run(&life.loop, UV_RUN_DEFAULT);
	if (life.outcome.is_stuck)
		return life.outcome;

	lease = life.link.has_left ? life.session->lease : 0;
	voter_notes_close(voters);
	report_close(&life.report);
	spokesman_stop(&life.spokesman);
	reactor_close(reactor);
	if (life.channel.fuse)
		channel_close(&life.channel);
	mount_host_close(&life.host);
	locks_fini(&life.locks);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		uv_close((uv_handle_t *)&life.signals[i], NULL);
	uv_run(&life.loop, UV_RUN_DEFAULT);
	uv_loop_close(&life.loop);
	if (lease)
		mount_volume_end_lease(volume, lease);
	return life.outcome;
}
