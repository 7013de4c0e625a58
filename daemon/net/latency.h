/* A histogram of the time since frames arrived, with four buckets for each doubling of the time.
 * Start with all zeros. */
#pragma once

#include "proto/base/clock.h"

enum { LATENCY_BUCKETS = 96, LATENCY_MIN_US = 16 }; /* the last bucket has no upper bound */

struct latency {
    uint64_t counts[LATENCY_BUCKETS], sum_ns;
};

/* Returns the upper bound of a bucket. */
static inline uint64_t latency_bound_us(size_t bucket) {
    return (uint64_t)(LATENCY_MIN_US / 4 * (4 + bucket % 4)) << bucket / 4;
}

static inline void latency_add(struct latency *latency, uint64_t received_ns) {
    uint64_t now = clock_unix_ns(), ns = now > received_ns ? now - received_ns : 0;
    size_t bucket = 0;
    while (bucket < LATENCY_BUCKETS - 1 && 1000 * latency_bound_us(bucket) < ns)
        bucket++;
    latency->counts[bucket]++;
    latency->sum_ns += ns;
}
