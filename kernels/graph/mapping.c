#include "kernels/graph/mapping.h"

#include <math.h>

struct point mapping_to_seen(const struct pixel_mapping *mapping, struct point original) {
    double x = original.x - mapping->origin.x, y = original.y - mapping->origin.y;
    double square = mapping_scale(mapping) * mapping_scale(mapping);
    return (struct point){(x * mapping->across.x + y * mapping->across.y) / square,
                          (x * mapping->down.x + y * mapping->down.y) / square};
}

double mapping_scale(const struct pixel_mapping *mapping) {
    return fabs(mapping->across.x + mapping->across.y);
}

bool mapping_is_upright(const struct pixel_mapping *mapping) {
    return mapping->across.x > 0 && mapping->down.y > 0;
}

void mapping_resample(struct pixel_mapping *mapping, struct point first, int factor) {
    *mapping = (struct pixel_mapping){mapping_to_original(mapping, first),
                                      mapping_vector(mapping, (struct point){factor, 0}),
                                      mapping_vector(mapping, (struct point){0, factor})};
}
