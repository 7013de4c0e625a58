/* The daemon's messages, one line each on stderr. Any thread may call, each with limits of its own.
 */
#pragma once

#include <syslog.h> /* for the priorities, which the journal is told */

#include "proto/base/base.h"

enum { LOG_BURST = 5, LOG_PERIOD_S = 10 };

/* Lets LOG_BURST lines of one kind through in each period. Start with all zeros. */
struct log_limit {
    uint64_t period_end_ns, lines, left_out;
};

/* Control characters become '?', so nothing that a peer sent can forge a line. */
void log_line(int priority, const char *format, ...) PRINTF(2);

/* The next line that gets through says how many did not. */
void log_limited(struct log_limit *limit, int priority, const char *text);
