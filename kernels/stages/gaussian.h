/* The Gaussian blur, for other stages that begin with one. Any thread may call. */
#pragma once

#include "kernels/graph/step.h"

enum { GAUSSIAN_SIGMA_MAX = 32 };

/* Appends the steps. `size` is odd, or 0 to follow from `sigma`. `type` is that of the result: the
 * input's own, or float. */
void gaussian_add(struct graph *graph, double sigma, int size, int border, const struct type *type);
