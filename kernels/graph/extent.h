/* What is known about a frame on its way through the steps. Any thread may call. */
#pragma once

#include "kernels/graph/mapping.h"
#include "proto/value/annotations.h"
#include "proto/value/geometry.h"

struct extent {
    int width, height;
    struct annotations annotations;

    /* The mapping leads to the original frame. That is the frame as it came or, after a step that
     * interpolates, the result of that step. */
    struct pixel_mapping mapping;
    int original_width, original_height;
    enum mosaic original_mosaic;
    bool is_cropped_or_binned;

    /* The size of the image that was last interpolated, or 0. */
    int interpolated_width, interpolated_height;
};

/* The extent of a frame as it came. */
struct extent extent_of(const struct geometry *geometry);

/* For a step that interpolates. Its result has this size, and becomes the original frame. */
void extent_interpolate(struct extent *extent, int width, int height);

/* The Bayer pattern, for an image that is still a mosaic. */
enum mosaic extent_mosaic(const struct extent *extent);

/* The annotations, with those that say where an image lies in the original frame. */
struct annotations extent_annotations(const struct extent *extent);
