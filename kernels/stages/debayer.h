/* The two steps of debayering. `gray` puts its own step between them. */
#pragma once

#include "kernels/graph/step.h"

/* Converts a mosaic to RGB. The result is right except in the outermost rows and columns. */
void debayer_add_interpolation(struct graph *graph);

/* Gives the outermost rows and columns the values of their inner neighbours. */
void debayer_add_border(struct graph *graph);
