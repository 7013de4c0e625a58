/* The step that interpolates bilinearly, which `remap` and `rotate` share. Any thread may call. */
#pragma once

#include "kernels/graph/step.h"

/* The number of parameters that the step has when it is added. */
enum { REMAP_PARAMETERS = STEP_PARAMETERS + 2 };

/* `positions` is the section of remap.cl that says where each pixel comes from. The caller sets
 * the step's `resize`, which must call extent_interpolate. */
struct step *remap_add_step(struct graph *graph, const char *positions);

/* The step's `adapt`. One that replaces it must call it. */
void remap_set_input_size(const struct step *step, const struct extent *extent,
                          const struct target *target, union parameter *parameters);
