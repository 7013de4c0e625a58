/* Ordinals let kernels sort and count pixels of every type as unsigned integers, see ordinals.cl.
 * Any thread may call. */
#pragma once

#include "kernels/graph/stage.h"

/* Gives a global step the section "shared" of ordinals.cl. */
void ordinals_include(struct step *step);

/* Appends a step that finds the least and the greatest finite pixel, and returns the buffer in
 * which it leaves them. The last step that binds this buffer must call clear_extremes. */
size_t ordinals_add_extremes(struct graph *graph);

/* Of a float, or of a whole number. A whole number outside the type's range gives the ordinal just
 * outside it. */
int64_t ordinal_of(const struct type *type, double value);
