/* Double precision on any device, see soft_double.cl. Any thread may call. */
#pragma once

#include <string.h>

#include "kernels/graph/stage.h"

static inline void soft_double_include(struct step *step) {
    step_include(step, (struct snippet){"parts/soft_double.cl"});
}

/* Gives a step two more parameters, for SOFT_PARAMETER(name) to read. */
static inline void soft_double_add_parameter(struct step *step, const char *name, double value) {
    memcpy(step_add_parameters(step, name, 2), &value, sizeof value);
}
