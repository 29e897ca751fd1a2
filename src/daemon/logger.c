// SPDX-License-Identifier: Apache-2.0
#include "daemon/logger.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/must.h"
#include "daemon/journal.h"
#include "daemon/mailbox.h"

/* Together these limit the log to 640 lines a second, whatever a peer does. */
#define QUEUED_LINES 64
#define PAUSE_MS 100

struct line {
	enum log_level level;
	char text[LOG_LINE_BYTES];
};

static struct mailbox lines;
static atomic_uint dropped;
static uv_thread_t writer;
static bool to_journal;

static void logger_queue(enum log_level level, const char *text)
{
	struct line line = { .level = level };

	snprintf(line.text, sizeof(line.text), "%s", text);
	if (!mailbox_post(&lines, &line))
		dropped++;
}

static void logger_write(const struct line *line)
{
	static const struct {
		const char *name;
		int priority;
	} levels[] = {
		[LOG_ERROR] = { "error", 3 },
		[LOG_WARNING] = { "warning", 4 },
		[LOG_INFO] = { "info", 6 },
		[LOG_DEBUG] = { "debug", 7 },
	};

	if (!to_journal || !journal_write(levels[line->level].priority, line->text))
		fprintf(stderr, "%s: %s\n", levels[line->level].name, line->text);
}

static void logger_admit_loss(void)
{
	struct line line = { .level = LOG_WARNING };
	unsigned lost = atomic_exchange(&dropped, 0);

	if (!lost)
		return;
	snprintf(line.text, sizeof(line.text), "log lines dropped count=%u", lost);
	logger_write(&line);
}

static void logger_run(void *arg)
{
	struct mail mail;

	(void)arg;
	do {
		const struct line *queued;

		mail = mailbox_take(&lines, UINT64_MAX);
		queued = mail.items;
		for (size_t i = 0; i < mail.count; i++)
			logger_write(&queued[i]);
		free(mail.items);
		logger_admit_loss();
		if (!mail.closed)
			uv_sleep(PAUSE_MS);
	} while (!mail.closed);
}

void logger_start(enum log_level limit)
{
	to_journal = journal_is_stderr();
	mailbox_init(&lines, sizeof(struct line), QUEUED_LINES);
	log_set_sink(logger_queue, limit);
	ASSERT(uv_thread_create(&writer, logger_run, NULL) == 0);
}

void logger_stop(void)
{
	mailbox_close(&lines);
	uv_thread_join(&writer);
	log_set_sink(NULL, LOG_ERROR);
	mailbox_fini(&lines);
}
