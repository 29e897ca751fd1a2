// SPDX-License-Identifier: Apache-2.0
/* etlm trace: keeps the probes on the daemon, and prints a report for each interval. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/trace/trace_report.h"
#include "cli/trace/tracee.h"
#include "kernel/link.h"
#include "trace/probes.h"
#include "trace/tally.h"

/* How often the events are read and the daemon is looked for. */
#define TICK_MS 100
#define DEFAULT_INTERVAL_MS 5000
#define MAX_TIME_MS 86400000
#define DEFAULT_BUFFER_KIB 4096
#define MIN_BUFFER_KIB 4
#define MAX_BUFFER_KIB 1048576
#define NS_PER_MS 1000000

struct trace_options {
	unsigned interval_ms; /* 0 for one report, at the end */
	unsigned duration_ms; /* 0 to run until a signal */
	unsigned buffer_kib;
};

struct trace {
	const struct invocation *invocation;
	const struct trace_options *options;
	struct tracee tracee;
	struct probes *probes;
	struct tally *tally;
	uint64_t interval_began_ms;
	unsigned restarts; /* in this interval */
};

/* The probes say what is wrong through the log, whose sink takes no argument. */
static char first_error[LOG_LINE_BYTES];

static void print_error(enum log_level level, const char *line)
{
	(void)level;
	fprintf(stderr, "error: %s\n", line);
	if (!*first_error)
		snprintf(first_error, sizeof(first_error), "%s", line);
}

static void trace_take_event(void *tally, const struct latency_event *event)
{
	tally_add(tally, event);
}

/* False if the report could not be written. */
static bool trace_end_interval(struct trace *trace)
{
	const struct latency_counts counts = probes_counts(trace->probes);
	const uint64_t ended_ms = clock_now_ms();
	json_t *report = json_pack(
		"{sI s{sb si}}", "interval_ms", (json_int_t)(ended_ms - trace->interval_began_ms),
		"daemon", "running", tracee_found(&trace->tracee), "restarts", trace->restarts);

	probes_drain(trace->probes);
	json_object_update_new(report, tally_close(trace->tally, &counts));
	invocation_print_report(trace->invocation, report, trace_report_print);
	trace->interval_began_ms = ended_ms;
	trace->restarts = 0;
	return fflush(stdout) == 0;
}

/* False if a new daemon cannot be traced. */
static bool trace_follow_daemon(struct trace *trace)
{
	enum tracee_change change = tracee_refresh(&trace->tracee);

	trace->restarts += change != TRACEE_UNCHANGED;
	return change != TRACEE_REPLACED ||
	       probes_attach_daemon(trace->probes, trace->tracee.program_fd);
}

static uint64_t deadline_after(uint64_t start_ms, unsigned ms)
{
	return ms ? start_ms + ms : UINT64_MAX;
}

/* Sleeps for a tick at most. True if one of the @signals came. */
static bool await_signal(const sigset_t *signals, uint64_t deadline_ms)
{
	uint64_t wait_ms = MIN(clock_left_ms(deadline_ms), TICK_MS);

	return sigtimedwait(signals, NULL, &(struct timespec){ .tv_nsec = wait_ms * NS_PER_MS }) >
	       0;
}

static bool trace_run(struct trace *trace)
{
	const struct trace_options *options = trace->options;
	bool following = true, over = false;
	uint64_t end_ms, report_ms;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	trace->interval_began_ms = clock_now_ms();
	end_ms = deadline_after(trace->interval_began_ms, options->duration_ms);
	report_ms = deadline_after(trace->interval_began_ms, options->interval_ms);
	fputs("Tracing. Press Ctrl-C to stop.\n", stderr);

	while (!over) {
		bool interrupted = await_signal(&signals, MIN(report_ms, end_ms));
		uint64_t now = clock_now_ms();

		following = trace_follow_daemon(trace);
		probes_drain(trace->probes);
		over = interrupted || !following || now >= end_ms;
		if ((over || now >= report_ms) && !trace_end_interval(trace))
			return false;
		while (report_ms <= now)
			report_ms = deadline_after(report_ms, options->interval_ms);
	}
	return following;
}

static struct trace_options read_options(const struct invocation *invocation)
{
	struct trace_options options;

	options.duration_ms =
		invocation_duration_ms(invocation, "duration", TICK_MS, MAX_TIME_MS, 0);
	options.interval_ms = invocation_duration_ms(invocation, "interval", TICK_MS, MAX_TIME_MS,
						     options.duration_ms ? 0 : DEFAULT_INTERVAL_MS);
	options.buffer_kib = invocation_number(invocation, "buffer", MIN_BUFFER_KIB, MAX_BUFFER_KIB,
					       DEFAULT_BUFFER_KIB);
	return options;
}

static int trace_start(struct invocation *invocation)
{
	const struct trace_options options = read_options(invocation);
	const struct config *config = invocation_config(invocation);
	struct trace trace = { .invocation = invocation, .options = &options };
	bool traced = false;

	log_set_sink(print_error, LOG_ERROR);
	if (access(MODULE_FOLDER, F_OK)) {
		log_line(LOG_ERROR, "cannot trace: the lock_etcd module is not loaded");
		return EXIT_FAILURE;
	}
	if (!tracee_init(&trace.tracee, config->socket))
		return EXIT_FAILURE;
	trace.tally = tally_new();
	trace.probes = probes_load(options.buffer_kib, trace_take_event, trace.tally);
	if (trace.probes) {
		traced = probes_attach_daemon(trace.probes, trace.tracee.program_fd) &&
			 probes_attach_module(trace.probes) && trace_run(&trace);
		probes_free(trace.probes);
	}
	tally_free(trace.tally);
	tracee_fini(&trace.tracee);
	return traced ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int trace_command_run(struct invocation *invocation)
{
	int exit_code = trace_start(invocation);

	if (exit_code && *first_error)
		invocation_print_report(invocation, json_pack("{ss}", "error", first_error), NULL);
	return exit_code;
}

static const struct command trace_command = {
	.name = "trace",
	.summary = "show where this node's lock requests spend their time",
	.options = OPTIONS(
		{ "interval", "TIME", "report this often; default: 5s, or once after --duration" },
		{ "duration", "TIME", "stop after this long; default: at Ctrl-C" },
		{ "buffer", "KIB", "room for events that are yet to be read; default: 4096" }),
	.details = "Shows histograms of lock requests by stage and type, the share granted in the\n"
		   "kernel, and the hottest locks. It needs root, and a kernel with BPF.\n"
		   "\nExamples:\n  etlm trace\n  etlm trace --duration 1min --json\n"
		   "\nExit codes:\n  0  it ran to its end, or to a signal\n"
		   "  1  it could not start, or could not follow a new daemon\n",
	.run = trace_command_run,
};

const struct command *const trace_commands[] = { &trace_command, NULL };
