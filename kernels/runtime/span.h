/* When a command started and ended, in nanoseconds of the device's clock. */
#pragma once

#include <stdint.h>

struct span {
    uint64_t start, end;
};

static inline double span_ns(struct span span) {
    return (double)(span.end - span.start);
}
