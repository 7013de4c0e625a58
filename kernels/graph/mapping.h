/* The relation between the pixels that a step sees and the pixels of the frame as it came. Pixel
 * centres are at whole coordinates in both. Any thread may call. */
#pragma once

#include <stdbool.h>

struct point {
    double x, y;
};

/* Pixel (i, j) lies at origin + i * across + j * down in the original frame. Each of the two
 * vectors is parallel to an axis, and both have the same length. */
struct pixel_mapping {
    struct point origin, across, down;
};

#define MAPPING_IDENTITY ((struct pixel_mapping){{0, 0}, {1, 0}, {0, 1}})

/* As mapping_to_original, for a difference between two points. */
static inline struct point mapping_vector(const struct pixel_mapping *mapping, struct point seen) {
    return (struct point){seen.x * mapping->across.x + seen.y * mapping->down.x,
                          seen.x * mapping->across.y + seen.y * mapping->down.y};
}

static inline struct point mapping_to_original(const struct pixel_mapping *mapping,
                                               struct point seen) {
    struct point offset = mapping_vector(mapping, seen);
    return (struct point){mapping->origin.x + offset.x, mapping->origin.y + offset.y};
}

struct point mapping_to_seen(const struct pixel_mapping *mapping, struct point original);

/* The side of one seen pixel, in original pixels. */
double mapping_scale(const struct pixel_mapping *mapping);

/* Whether neither axis is mirrored or swapped. */
bool mapping_is_upright(const struct pixel_mapping *mapping);

/* For a step whose pixel (0, 0) lies at `first` in its input, with `factor` between pixels. */
void mapping_resample(struct pixel_mapping *mapping, struct point first, int factor);
