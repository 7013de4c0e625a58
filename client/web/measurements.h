/* Computes the numbers that the live view shows for a frame (docs/web.md). Any thread may call. */
#pragma once

#include "client/web/result_copy.h"
#include "proto/base/json.h"

enum { HISTOGRAM_BARS = 128 };

/* A value that does not exist for the frame is NaN. */
struct measurements {
    double min, max, mean;
    double black, white; /* for automatic contrast */
    double centroid_x, centroid_y, focus;
    uint64_t saturated;
    double bar_width; /* the bars begin at `min`, and the last one includes all larger values */
    uint64_t bars[HISTOGRAM_BARS];
};

void measurements_compute(const struct result_copy *copy, struct measurements *measurements);
void measurements_describe(const struct measurements *measurements, json_object *object);
