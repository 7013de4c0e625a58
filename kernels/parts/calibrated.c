#include "kernels/parts/calibrated.h"

enum { OPTION = STEP_PARAMETERS - 1 };

/* In the order in which calibrated.cl reads them. */
enum { FIRST = STEP_PARAMETERS, STEP_X, STEP_Y, LAST_X, LAST_Y, END };

static const struct value *value_of(const struct step *step) {
    return &step->values[step->parameters[OPTION].whole];
}

static bool covers_original(const struct calibration *image, const struct extent *extent) {
    return image->width == extent->original_width && image->height == extent->original_height &&
           mapping_scale(&extent->mapping) == 1;
}

static bool check_size(const struct step *step, struct extent *extent, struct error *error) {
    const struct value *value = value_of(step);
    const struct calibration *image = value->image;
    return covers_original(image, extent) ||
           (image->width == extent->width && image->height == extent->height) ||
           FAIL(error,
                "the calibration %s is %dx%d, but the frame is %dx%d; take it again at this size, "
                "or put %s before bin and remap",
                value->name.text, image->width, image->height, extent->width, extent->height,
                step->stage);
}

static int index_of(const struct calibration *image, struct point point) {
    return (int)point.y * image->width + (int)point.x;
}

static void place_image(const struct step *step, const struct extent *extent,
                        const struct target *target, union parameter *parameters) {
    (void)target;
    const struct calibration *image = value_of(step)->image;
    struct pixel_mapping mapping =
        covers_original(image, extent) ? extent->mapping : MAPPING_IDENTITY;
    parameters[FIRST].whole = index_of(image, mapping.origin);
    parameters[STEP_X].whole = index_of(image, mapping.across);
    parameters[STEP_Y].whole = index_of(image, mapping.down);
    parameters[LAST_X].whole = extent->width - 1;
    parameters[LAST_Y].whole = extent->height - 1;
}

void calibrated_prepare(const struct graph *graph, struct step *step, int option) {
    bool is_turned = false;
    for (size_t i = 0; i < graph->count; i++)
        is_turned |= graph->steps[i].global.turns;
    step->parameters[OPTION].whole = option;
    step_add_parameters(step, "PLACEMENT", END - FIRST);
    step_define(step, "TURNED", "%d", is_turned);
    step_include(step, (struct snippet){"parts/calibrated.cl"});
    step->resize = check_size;
    step->adapt = place_image;
}
