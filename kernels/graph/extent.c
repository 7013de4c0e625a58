#include "kernels/graph/extent.h"

struct extent extent_of(const struct geometry *geometry) {
    return (struct extent){geometry->width,
                           geometry->height,
                           .mapping = MAPPING_IDENTITY,
                           .original_width = geometry->width,
                           .original_height = geometry->height,
                           .original_mosaic = geometry->encoding.pixel.mosaic};
}

void extent_interpolate(struct extent *extent, int width, int height) {
    extent->interpolated_width = extent->width;
    extent->interpolated_height = extent->height;
    extent->width = extent->original_width = width;
    extent->height = extent->original_height = height;
    extent->mapping = MAPPING_IDENTITY;
    extent->is_cropped_or_binned = false;
}

/* Counted from MOSAIC_RG, a pattern is the column of a red pixel plus twice its row. */
enum mosaic extent_mosaic(const struct extent *extent) {
    int pattern = (int)extent->original_mosaic - MOSAIC_RG;
    struct point red = mapping_to_seen(&extent->mapping, (struct point){pattern & 1, pattern >> 1});
    return MOSAIC_RG + ((int)red.x & 1) + 2 * ((int)red.y & 1);
}

struct annotations extent_annotations(const struct extent *extent) {
    const struct pixel_mapping *mapping = &extent->mapping;
    struct annotations annotations = extent->annotations;
    bool is_upright = mapping_is_upright(mapping);
    if (!extent->is_cropped_or_binned && is_upright)
        return annotations;

    const double numbers[] = {mapping->across.x, mapping->down.x, mapping->origin.x,
                              mapping->across.y, mapping->down.y, mapping->origin.y};
    for (size_t i = 0; i < COUNT(numbers); i++)
        annotations.mapping[i] = numbers[i] + 0; /* turns -0 into 0 */
    annotations.has_mapping = true;
    if (is_upright && !extent->interpolated_width) {
        annotations.binning = (int)mapping_scale(mapping);
        double centre = (annotations.binning - 1) / 2.0;
        annotations.origin_x = (int)(mapping->origin.x - centre);
        annotations.origin_y = (int)(mapping->origin.y - centre);
    }
    return annotations;
}
