// SPDX-License-Identifier: Apache-2.0
/* The logger, with the test's sd_journal_sendv() linked in place of libsystemd's. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "daemon/logger.h"
#include "monitor/cases.h"

int sd_journal_sendv(const struct iovec *fields, int count);

static char journal[32768], standard_error[4096];
static int journal_error, real_stderr;

/* An entry becomes a line, with a bar after each field. */
int sd_journal_sendv(const struct iovec *fields, int count)
{
	for (int i = 0; i < count && !journal_error; i++) {
		size_t used = strlen(journal);

		snprintf(journal + used, sizeof(journal) - used, "%.*s|%s", (int)fields[i].iov_len,
			 (const char *)fields[i].iov_base, i + 1 == count ? "\n" : "");
	}
	return journal_error;
}

/* With an @inode_offset, the variable is left over from a parent with another standard error. */
static void start(unsigned inode_offset)
{
	int file = memfd_create("stderr", 0);
	struct stat stream;
	char id[64];

	real_stderr = dup(STDERR_FILENO);
	dup2(file, STDERR_FILENO);
	close(file);
	ck_assert_int_eq(fstat(STDERR_FILENO, &stream), 0);
	snprintf(id, sizeof(id), "%lu:%lu", stream.st_dev, stream.st_ino + inode_offset);
	setenv("JOURNAL_STREAM", id, 1);
	logger_start(LOG_DEBUG);
}

static void stop(void)
{
	logger_stop();
	ck_assert_int_ge(pread(STDERR_FILENO, standard_error, sizeof(standard_error) - 1, 0), 0);
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
}

static const struct {
	enum log_level level;
	const char *line, *fields;
} events[] = {
	{ LOG_INFO, "members volume=home generation=3 slot=1",
	  "PRIORITY=6|ETLM_VOLUME=home|ETLM_GENERATION=3|ETLM_SLOT=1|" },
	{ LOG_WARNING, "lease lost; taking a new one", "PRIORITY=4|" },
	{ LOG_ERROR, "mount refused volume=a b reason=\"it is \"x\" node=n9 \"y\"\"",
	  "PRIORITY=3|ETLM_VOLUME=a b|ETLM_REASON=it is \"x\" node=n9 \"y\"|" },
	{ LOG_DEBUG, "odd =1 Key=2 a= age_ms=5 b=\"cut sho",
	  "PRIORITY=7|ETLM_A=|ETLM_AGE_MS=5|ETLM_B=cut sho|" },
	{ LOG_INFO, "odd a=\"", "PRIORITY=6|ETLM_A=|" },
};

START_TEST(event_is_one_entry_with_its_priority_and_fields)
{
	char expected[256];

	start(0);
	log_line(events[_i].level, "%s", events[_i].line);
	stop();
	snprintf(expected, sizeof(expected), "MESSAGE=%s|%s\n", events[_i].line, events[_i].fields);
	ck_assert_str_eq(journal, expected);
	ck_assert_str_eq(standard_error, "");
}
END_TEST

START_TEST(line_of_many_pairs_keeps_its_whole_message)
{
	char line[LOG_LINE_BYTES] = "many";

	for (size_t used = strlen(line); used + 5 <= sizeof(line); used += 4)
		memcpy(line + used, " a=1", 5);
	start(0);
	log_line(LOG_INFO, "%s", line);
	stop();
	assert_contains(journal, line);
}
END_TEST

START_TEST(line_goes_to_standard_error_unless_the_journal_takes_it)
{
	journal_error = _i ? 0 : -ENOBUFS;
	start(_i);
	log_line(LOG_WARNING, "left volume=%s", "a\nb");
	stop();
	ck_assert_str_eq(journal, "");
	ck_assert_str_eq(standard_error, "warning: left volume=a?b\n");
}
END_TEST

TCase *log_cases(void)
{
	TCase *tcase = tcase_create("log");

	tcase_add_loop_test(tcase, event_is_one_entry_with_its_priority_and_fields, 0,
			    ARRAY_SIZE(events));
	tcase_add_test(tcase, line_of_many_pairs_keeps_its_whole_message);
	tcase_add_loop_test(tcase, line_goes_to_standard_error_unless_the_journal_takes_it, 0, 2);
	return tcase;
}
