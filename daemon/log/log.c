#include "daemon/log/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/clock.h"
#include "proto/base/quantity.h"

static bool is_journal(void) {
    struct stat facts;
    char name[64];
    const char *journal = getenv("JOURNAL_STREAM");
    if (!journal || fstat(STDERR_FILENO, &facts) != 0)
        return false;
    snprintf(name, sizeof name, "%ju:%ju", (uintmax_t)facts.st_dev, (uintmax_t)facts.st_ino);
    return strcmp(name, journal) == 0;
}

void log_line(int priority, const char *format, ...) {
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    error_set(&line, "%s", line.text);
    if (is_journal())
        fprintf(stderr, "<%d>%s\n", priority, line.text);
    else
        fprintf(stderr, "rimlightd: %s\n", line.text);
}

void log_limited(struct log_limit *limit, int priority, const char *text) {
    uint64_t now = clock_ns();
    if (now >= limit->period_end_ns) {
        limit->period_end_ns = now + LOG_PERIOD_S * NS_PER_S;
        limit->lines = 0;
    }
    if (++limit->lines > LOG_BURST) {
        limit->left_out++;
        return;
    }
    if (limit->left_out)
        log_line(priority, "%s (%s similar messages were not logged)", text,
                 grouped(limit->left_out).text);
    else if (limit->lines == LOG_BURST)
        log_line(priority,
                 "%s (for a few seconds, similar messages are only counted; see rimlight status)",
                 text);
    else
        log_line(priority, "%s", text);
    limit->left_out = 0;
}
