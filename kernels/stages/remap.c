#include "kernels/stages/remap.h"

#include "kernels/graph/stage.h"
#include "kernels/parts/cells.h"

#define FILE_NAME "stages/remap.cl"

enum { MAP };

/* The step */

void remap_set_input_size(const struct step *step, const struct extent *extent,
                          const struct target *target, union parameter *parameters) {
    (void)step, (void)target;
    parameters[STEP_PARAMETERS].whole = extent->interpolated_width;
    parameters[STEP_PARAMETERS + 1].whole = extent->interpolated_height;
}

struct step *remap_add_step(struct graph *graph, const char *positions) {
    struct step *step =
        cells_add_step(graph, (struct snippet){FILE_NAME, "bilinear"}, (struct group_area){128, 8},
                       (struct group_area){SIDE_MAX, 16});
    step_add_parameters(step, "INPUT_SIZE", 2);
    step->adapt = remap_set_input_size;
    step_include(step, (struct snippet){FILE_NAME, "position"});
    step_include(step, (struct snippet){FILE_NAME, positions});
    return step;
}

/* The stage */

static bool resize(const struct step *step, struct extent *extent, struct error *error) {
    (void)error;
    const struct calibration *map = step->values[MAP].image;
    extent_interpolate(extent, map->width, map->height / 2);
    return true;
}

/* Every position that is outside all frames, or NaN, becomes -1. That is outside too, and the
 * kernel can convert it to an integer. */
static void fill_positions(const struct graph_buffer *buffer, void *data) {
    const struct calibration *map = buffer->sources[0];
    for (size_t i = 0; i < (size_t)map->width * map->height; i++) {
        float position = map->pixels[i];
        ((float *)data)[i] = position > -1 && position < SIDE_MAX ? position : -1;
    }
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    struct step *step = remap_add_step(graph, "map");
    step->resize = resize;
    struct graph_buffer buffer = calibration_buffer("positions", values[MAP].image);
    buffer.fill = fill_positions;
    step_bind(step, graph_add_buffer(graph, &buffer));
    return true;
}

const struct stage stage_remap = {
    .name = "remap",
    .help = "takes each pixel from the position that a map gives, as to undo a lens's distortion",
    .takes = TAKES_COLOUR,
    .options = {{"map", "two pages, with each pixel's x and y in the input", OPTION_CALIBRATION,
                 .is_position_map = true}},
    .add_steps = add_steps,
    .moves_pixels = true,
};
