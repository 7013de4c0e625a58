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

/* One time, with its bucket. Several histograms can count it. */
struct latency_sample {
    uint64_t ns;
    size_t bucket;
};

static inline struct latency_sample latency_since(uint64_t received_ns) {
    uint64_t now = clock_unix_ns();
    struct latency_sample sample = {now > received_ns ? now - received_ns : 0};
    for (size_t step = 4; step; step /= 4) /* first by doublings, then by single buckets */
        while (sample.bucket + step < LATENCY_BUCKETS &&
               1000 * latency_bound_us(sample.bucket + step - 1) < sample.ns)
            sample.bucket += step;
    return sample;
}

static inline void latency_add(struct latency *latency, struct latency_sample sample) {
    latency->counts[sample.bucket]++;
    latency->sum_ns += sample.ns;
}
