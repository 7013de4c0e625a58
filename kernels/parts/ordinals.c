#include "kernels/parts/ordinals.h"

#include <math.h>

#define FILE_NAME "parts/ordinals.cl"

void ordinals_include(struct step *step) {
    step_include(step, (struct snippet){FILE_NAME, "shared"});
}

size_t ordinals_add_extremes(struct graph *graph) {
    size_t extremes = graph_add_buffer(
        graph, &(struct graph_buffer){BUFFER_ZEROED, "extremes", "uint", 2 * sizeof(uint32_t)});
    struct step *step = graph_add_global(graph, (struct snippet){FILE_NAME, "extremes"},
                                         GROUPS_PER_UNIT, READS_PIXELS);
    step_bind(step, extremes);
    ordinals_include(step);
    return extremes;
}

int64_t ordinal_of(const struct type *type, double value) {
    if (!type->real)
        return (int64_t)(fmin(fmax(value, type->least - 1), type->most + 1) - type->least);
    int32_t bits = parameter_of(type, value + 0.0).whole;
    return (uint32_t)(bits < 0 ? ~bits : bits | INT32_MIN);
}
