/* Computes the numbers that the live view shows for a frame (docs/web.md). Any thread may call. */
#pragma once

#include "client/web/result_copy.h"
#include "proto/base/json.h"

enum { HISTOGRAM_BARS = 128 };

/* A value that does not exist for the frame is NaN. */
struct measurements {
    double min, max, mean, median;
    double black, white; /* for automatic contrast */
    double focus;
    uint64_t saturated;
    double bar_start, bar_width; /* the first and the last bar include all values beyond them */
    uint64_t bars[HISTOGRAM_BARS];
    bool is_sparse; /* it is mostly black, and its bright parts are thin */
};

void measurements_compute(const struct result_copy *copy, struct measurements *measurements);
void measurements_describe(const struct measurements *measurements, json_object *object);
