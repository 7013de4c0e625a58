#include "kernels/stages/debayer.h"

#include "kernels/graph/stage.h"

#define FILE_NAME "stages/debayer.cl"

static void locate_red(const struct step *step, const struct extent *extent,
                       const struct target *target, union parameter *parameters) {
    (void)step, (void)target;
    int pattern = (int)extent_mosaic(extent) - MOSAIC_RG;
    parameters[0].whole = pattern & 1;
    parameters[1].whole = pattern >> 1;
}

void debayer_add_interpolation(struct graph *graph) {
    const struct type *type = graph_type(graph);
    graph->pixel = (struct pixel){graph->pixel.sample, 3, .depth = graph->pixel.depth};
    struct step *step = graph_add_stencil(graph, (struct snippet){FILE_NAME, "bilinear"}, type, 1,
                                          1, BORDER_MIRROR);
    step_define(step, "SUM", "%s", type_of_sum(type, 5, false)->name);
    step->adapt = locate_red;
}

void debayer_add_border(struct graph *graph) {
    graph_add_stencil(graph, (struct snippet){FILE_NAME, "border"}, graph_type(graph), 1, 1,
                      BORDER_INSET);
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)values;
    if (!graph->pixel.mosaic)
        return FAIL(error, "debayer needs a Bayer mosaic; name it, as with --format BayerRG8, or "
                           "\"format\": \"BayerRG8\" in the frame's header");
    debayer_add_interpolation(graph);
    debayer_add_border(graph);
    graph->pixel.depth = 0;
    return true;
}

const struct stage stage_debayer = {
    .name = "debayer",
    .help = "RGB from a Bayer mosaic, by bilinear interpolation",
    .takes = TAKES_MOSAIC,
    .add_steps = add_steps,
};
