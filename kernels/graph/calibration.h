/* A calibration in memory: an image such as a dark frame, or a file of windows with a row of four
 * numbers for each. It never changes once it is filled, and is reference counted, so any thread may
 * call. */
#pragma once

#include <stdatomic.h>

#include "kernels/graph/file_hash.h"
#include "kernels/graph/graph_buffer.h"
#include "proto/value/window.h"

struct calibration {
    atomic_size_t users;
    int width, height;
    struct file_hash hash;
    float pixels[];
};

/* The caller fills in the pixels. NULL if there is no memory for them. */
struct calibration *calibration_create(int width, int height);

/* A calibration that holds these windows, and one of them again. */
struct calibration *calibration_of_windows(const struct window *windows, size_t count);
struct window calibration_window(const struct calibration *calibration, size_t index);

/* These two take NULL. */
struct calibration *calibration_share(struct calibration *calibration);
void calibration_release(struct calibration *calibration);

/* A constant buffer that holds the pixels. */
struct graph_buffer calibration_buffer(const char *name, const struct calibration *calibration);
