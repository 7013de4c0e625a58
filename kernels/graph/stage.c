#include "kernels/graph/stage.h"

const char *const border_names[] = {"mirror", "replicate", "zero", NULL};
const char *const norm_names[] = {"l1", "l2", NULL};

const struct type *stage_result_type(struct graph *graph, const struct value *type) {
    if (type->set)
        graph->pixel.sample = (enum sample)type->whole;
    graph->pixel.depth = 0;
    return type_of(graph->pixel.sample);
}

bool calibration_fits(const struct value *value, const char *stage, const struct extent *extent,
                      struct error *error) {
    const struct calibration *image = value->image;
    return (image->width == extent->width && image->height == extent->height) ||
           FAIL(error,
                "the calibration %s is %dx%d, but the frame is %dx%d; take it again at this size, "
                "or put %s before crop and bin",
                value->name.text, image->width, image->height, extent->width, extent->height,
                stage);
}
