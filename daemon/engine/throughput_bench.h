/* Measures an engine's throughput by submitting one frame, already in pinned memory, repeatedly and
 * as fast as possible. It can then measure the latency, with a pause before each frame. The call
 * blocks until the measurement ends. */
#pragma once

#include "daemon/engine/engine.h"
#include "proto/wire/header.h"

enum { THROUGHPUT_TIMELINES = 64, LATENCY_FRAMES = 100, LATENCY_PAUSE_MS = 10 };

struct throughput_bench {
    struct chain *chain;
    struct geometry geometry;
    const void *pixels;
    struct engine_settings settings;
    double seconds;
    bool spins, measures_latency;
};

struct throughput_bench_result {
    int queues;
    double frames_per_s;
    double latencies_ns[LATENCY_FRAMES]; /* from submitting a frame to its finished result */
    struct timeline
        timelines[THROUGHPUT_TIMELINES]; /* of the last frames, if the engine profiles */
    struct result_header header;         /* only the geometry and the annotations */
    void *pixels;                        /* of a result after the timing; the caller frees them */
};

bool throughput_bench_run(struct device *device, const struct throughput_bench *throughput,
                          struct throughput_bench_result *result, struct error *error);
