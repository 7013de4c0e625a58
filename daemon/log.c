#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <uv.h>

#include "proto/quantity.h"

void log_line(const char *format, ...) {
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    error_set(&line, "%s", line.text);
    fprintf(stderr, "rimlightd: %s\n", line.text);
}

void log_limited(struct log_limit *limit, const char *text) {
    uint64_t now = uv_hrtime();
    if (now >= limit->period_end_ns) {
        limit->period_end_ns = now + LOG_PERIOD_S * NS_PER_S;
        limit->lines = 0;
    }
    if (++limit->lines > LOG_BURST) {
        limit->left_out++;
        return;
    }
    if (limit->left_out)
        log_line("%s (after %s like it that were not logged)", text, grouped(limit->left_out).text);
    else if (limit->lines == LOG_BURST)
        log_line("%s (more like it are only counted for a while; see rimlight status)", text);
    else
        log_line("%s", text);
    limit->left_out = 0;
}
