#include "kernels/parts/pixels.h"

#include "kernels/parts/level.h"

void pixels_include(struct step *step) {
    step_include(step, (struct snippet){"parts/pixels.cl"});
}

double value_of_rank(const struct type *type, int32_t rank) {
    if (type->real)
        return (union parameter){rank < 0 ? rank ^ INT32_MAX : rank}.real;
    return type == &type_uint ? rank + 0x1p31 : rank;
}

double level_excess(const struct type *type, double level) {
    return type->real ? 0 : level - level_base(type, level);
}
