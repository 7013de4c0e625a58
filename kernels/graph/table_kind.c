#include "kernels/graph/table_kind.h"

static struct point scaled(const struct table_context *context, struct point point) {
    return (struct point){point.x * context->pixel_size, point.y * context->pixel_size};
}

struct point table_position(const struct table_context *context, struct point seen) {
    return scaled(context, mapping_to_original(&context->extent.mapping, seen));
}

struct point table_vector(const struct table_context *context, struct point seen) {
    return scaled(context, mapping_vector(&context->extent.mapping, seen));
}
