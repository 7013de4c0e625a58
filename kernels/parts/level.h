/* A level: the value above which pixels count. It is a number from the chain's text, or is measured
 * on each frame. level.cl is the kernels' side. Any thread may call. */
#pragma once

#include "kernels/graph/stage.h"

/* clang-format off */
#define LEVEL_OPTION(name, help, fallback) {name, help, OPTION_LEVEL, fallback, -1e38, 1e38, .live = true}
/* clang-format on */

struct pixel_level {
    const struct value *value;
    const struct type *type; /* of the pixels */
    size_t buffer;           /* where a measured level is left, or NO_BUFFER */
};

/* Adds the steps that measure the level, if it needs any, and puts the level into the header. Call
 * it while the graph's pixel is still that of the image to which the level applies. */
struct pixel_level level_add(struct graph *graph, const struct value *value);

/* Gives a later step the macros of level.cl. */
void level_bind(struct step *step, const struct pixel_level *level);

/* LEVEL_BASE of level.cl, for this level and type of pixel. */
double level_base(const struct type *type, double level);
