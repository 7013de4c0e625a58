/* A histogram of a frame, on the device. One step turns each pixel into a key from 0 to 65,535 and
 * counts the keys. A second step, of one work-group, reads the counts and clears them.
 * histogram.cl is the kernels' side. Any thread may call. */
#pragma once

#include "kernels/graph/stage.h"

enum { HISTOGRAM_KEYS = 65536 };

/* Whether each value of the type can have its own key, which is then the pixel's ordinal. */
static inline bool histogram_holds(const struct type *type) {
    return type->size <= 2;
}

/* Adds the buffer of the counts. Several pairs of steps may use it, one pair after another. */
size_t histogram_add_buffer(struct graph *graph);

/* Appends the step that counts. `key` defines key_of, see histogram.cl; without a file, the key is
 * the pixel's ordinal. The caller may set the step's parameters and bind more buffers. */
struct step *histogram_add_count(struct graph *graph, size_t histogram, struct snippet key);

/* Appends the step that reads the counts. Its kernel has the section "read" of histogram.cl, and
 * ordinals. Parameter 0 is taken. */
struct step *histogram_add_reader(struct graph *graph, size_t histogram, struct snippet kernel);
