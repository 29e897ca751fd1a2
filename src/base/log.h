/* SPDX-License-Identifier: Apache-2.0 */
/* One line for each event. Any thread may log; the sink is set before there are two. */
#ifndef ETLM_BASE_LOG_H
#define ETLM_BASE_LOG_H

#include <stddef.h>

#define LOG_LINE_BYTES 640

enum log_level { LOG_ERROR, LOG_WARNING, LOG_INFO, LOG_DEBUG };

typedef void log_sink_fn(enum log_level level, const char *line);

/* Without a sink, lines are dropped. So are those less urgent than @limit. */
void log_set_sink(log_sink_fn *sink, enum log_level limit);

/* Whatever is not printable ASCII becomes '?', so a stranger's text cannot forge a line. */
void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
void log_make_printable(char *text);

#endif
