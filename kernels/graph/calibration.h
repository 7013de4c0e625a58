/* A calibration image, such as a dark frame, in memory. It never changes once it is filled, and is
 * reference counted, so any thread may call. */
#pragma once

#include <stdatomic.h>

#include "kernels/graph/graph_buffer.h"

struct calibration {
    atomic_size_t users;
    int width, height;
    float pixels[];
};

/* The caller fills in the pixels. NULL if there is no memory for them. */
struct calibration *calibration_create(int width, int height);

/* These three take NULL. */
struct calibration *calibration_share(struct calibration *calibration);
void calibration_release(struct calibration *calibration);
bool calibration_equal(const struct calibration *a, const struct calibration *b);

/* A constant buffer that holds the pixels. */
struct graph_buffer calibration_buffer(const char *name, const struct calibration *calibration);
