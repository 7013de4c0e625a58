/* Flips and quarter turns, which move pixels and change no value. Any thread may call. */
#pragma once

#include "kernels/graph/step.h"

/* The input is mirrored first, and then its axes are swapped. */
struct turn {
    bool mirrors_x, mirrors_y, swaps_axes;
};

void turn_add_step(struct graph *graph, struct turn turn);
