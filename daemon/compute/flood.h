/* Measures an engine: one frame, already in pinned memory, goes through it again and again as fast
 * as it can, while the caller waits. */
#pragma once

#include "daemon/compute/engine.h"

enum { FLOOD_TIMELINES = 64 };

struct flood {
    const struct chain *chain;
    struct geometry geometry;
    const void *pixels;
    struct engine_settings settings;
    double seconds;
};

struct flood_result {
    double frames_per_s;
    struct timeline timelines[FLOOD_TIMELINES]; /* of the last frames, if the engine profiles */
    struct result_header header;                /* only the geometry and the notes */
    void *pixels;                               /* of the last result; the caller frees them */
};

bool flood_run(struct device *device, const struct flood *flood, struct flood_result *result,
               struct error *error);
