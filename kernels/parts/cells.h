/* Global steps that move pixels, and so write a new image. Each work-group covers a rectangle of
 * the result, and each work-item a few smaller rectangles in it, called cells (see cells.cl). Any
 * thread may call. */
#pragma once

#include "kernels/graph/step.h"

/* The pixels of one work-group, across and down. Both are multiples of the sides of a cell. */
struct group_area {
    int width, height;
};

/* Appends the step. It uses the first four parameters. */
struct step *cells_add_step(struct graph *graph, struct snippet snippet, struct group_area on_gpu,
                            struct group_area on_cpu);
