/* Canny's selection of edge pixels from gradients: two thresholds, the maxima across each edge, and
 * hysteresis. Any thread may call.
 *
 * The gradients come as an image of keys. A key is four times the gradient's strength, plus its
 * direction: 0 across, 1 down, 2 down to the right, 3 down to the left. The strength is the
 * magnitude or its square. For floats it is the bits of that float, which sort as the values do;
 * a key of type int has no space for the lowest two, the DROPPED_BITS.
 *
 * A gradient that includes NaN has NAN_STRENGTH, which is above all others. It is not an edge, and
 * no pixel counts as a maximum beside it, so the border of a masked area is not an edge either. */
#pragma once

#include "kernels/graph/stage.h"

/* clang-format off */
#define EDGE_THRESHOLD_OPTIONS \
    {"high", "an edge starts at a gradient above this level or percentile", OPTION_GRADIENT_LEVEL, "98%", 0, 1e38, .live = true}, \
    {"low", "and goes on above this one; auto is 0.4 of high", OPTION_GRADIENT_LEVEL, "auto", 0, 1e38, .live = true}
/* clang-format on */

struct edge_keys {
    const struct type *type;
    bool real, squared;
    int pixel_bytes;    /* of the image from which integer gradients were taken */
    bool only_straight; /* no key has a diagonal direction */
};

/* Defines REAL_KEYS, SQUARED, DIAGONALS, DROPPED_BITS and NAN_STRENGTH for a step that makes or
 * reads the keys. */
void edges_define_keys(struct step *step, const struct edge_keys *keys);

/* Appends the steps that turn keys into a uint8 image with 255 at edges, and puts the thresholds
 * into the header. `values` points to the first of the stage's two EDGE_THRESHOLD_OPTIONS. */
void edges_add(struct graph *graph, const struct edge_keys *keys, const struct value *values);
