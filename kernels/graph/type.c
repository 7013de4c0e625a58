#include "kernels/graph/type.h"

#include <float.h>
#include <math.h>

const struct type type_uchar = {"uchar", 1, false, 0, UINT8_MAX};
const struct type type_ushort = {"ushort", 2, false, 0, UINT16_MAX};
const struct type type_short = {"short", 2, false, INT16_MIN, INT16_MAX};
const struct type type_uint = {"uint", 4, false, 0, UINT32_MAX};
const struct type type_int = {"int", 4, false, INT32_MIN, INT32_MAX};
const struct type type_long = {"long", 8, false, -0x1p62, 0x1p62};
const struct type type_float = {"float", 4, true, -FLT_MAX, FLT_MAX};

const struct type *type_of(enum sample sample) {
    static const struct type *const types[SAMPLE_COUNT] = {&type_uchar, &type_ushort, &type_short,
                                                           &type_uint,  &type_int,    &type_float};
    return types[sample];
}

const struct type *type_holding(double least, double most) {
    static const struct type *const types[] = {&type_short, &type_ushort, &type_int,
                                               &type_uint,  &type_long,   NULL};
    const struct type *const *type = types;
    while (*type && (least < (*type)->least || most > (*type)->most))
        type++;
    return *type;
}

const struct type *type_of_distance(const struct type *type) {
    return type == &type_short ? &type_ushort : type == &type_int ? &type_uint : type;
}

/* The greatest absolute value. */
static double type_reach(const struct type *type) {
    return fmax(-type->least, type->most);
}

const struct type *type_of_sum(const struct type *type, double count, bool signs) {
    if (type->real)
        return type;
    double reach = count * type_reach(type);
    return type_holding(signs || type->least < 0 ? -reach : 0, reach);
}
