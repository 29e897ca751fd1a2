/* SPDX-License-Identifier: Apache-2.0 */
/* Log lines as entries of systemd's journal. */
#ifndef ETLM_DAEMON_JOURNAL_H
#define ETLM_DAEMON_JOURNAL_H

#include <stdbool.h>

bool journal_is_stderr(void);

/* Makes it so, if there is a journal. There is one thread. */
bool journal_take_stderr(void);

/*
 * Each "key=value" in @line also becomes a field ETLM_KEY. A value ends before the next key; one
 * in quotes is the line's last, so that no text within it counts as a key. @priority is syslog's.
 * It may block. Returns whether the entry was sent.
 */
bool journal_write(int priority, const char *line);

#endif
