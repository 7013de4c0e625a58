/* The two halves of debayering, between which `gray` puts its own step. */
#pragma once

#include "kernels/graph/step.h"

/* From a mosaic to RGB, right for all but the outermost ring of pixels. */
void debayer_lower_inside(struct graph *graph);

/* Gives that ring the values of its inner neighbours. */
void debayer_lower_border(struct graph *graph);
