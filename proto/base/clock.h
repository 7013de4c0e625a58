/* Time. Any thread may call. */
#pragma once

#include <time.h>

#include "proto/base/base.h"

enum { NS_PER_MS = 1000 * 1000 };

static inline uint64_t clock_read(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* These two are monotonic, from an arbitrary start. */
static inline uint64_t clock_ns(void) {
    return clock_read(CLOCK_MONOTONIC);
}

static inline double clock_seconds(void) {
    return (double)clock_ns() / NS_PER_S;
}

/* Unix time, which is used for the timestamps of frames. */
static inline uint64_t clock_unix_ns(void) {
    return clock_read(CLOCK_REALTIME);
}

/* `seconds` must be less than 1. A signal ends the sleep early. */
static inline void clock_sleep(double seconds) {
    nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * seconds)}, NULL);
}
