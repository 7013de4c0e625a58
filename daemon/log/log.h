/* Writes the daemon's messages to stderr, one line each. Any thread may call, but threads must not
 * share a log_limit. */
#pragma once

#include <syslog.h> /* for the priorities, which are passed to the systemd journal */

#include "proto/base/base.h"

enum { LOG_BURST = 5, LOG_PERIOD_S = 10 };

/* Allows LOG_BURST lines of one kind in each period. Start with all zeros. */
struct log_limit {
    uint64_t period_end_ns, lines, left_out;
};

/* Control characters become '?', so nothing that a peer sent can forge a line. */
void log_line(int priority, const char *format, ...) PRINTF(2);

/* Logs `text` unless the limit is reached. The next line that is logged says how many were
 * omitted. */
void log_limited(struct log_limit *limit, int priority, const char *text);
