/* Ranks and weights of pixels, for stages that find extremes and centroids. pixels.cl is the
 * kernels' side. Any thread may call. */
#pragma once

#include "kernels/graph/stage.h"

/* Gives a global step the types and functions of pixels.cl. Call it after level_bind. */
void pixels_include(struct step *step);

/* The reverse of rank_of in pixels.cl. */
double value_of_rank(const struct type *type, int32_t rank);

/* By how much each weight from weight_of in pixels.cl is too large, for this level. */
double level_excess(const struct type *type, double level);
