#include "kernels/graph/stage.h"
#include "kernels/stages/debayer.h"

static bool only_moves_pixels(const struct step *step) {
    return step->global.turns || (step->kind == STEP_RESAMPLE && step->resampling.factor_x == 1 &&
                                  step->resampling.factor_y == 1);
}

/* A YUV frame already holds its luma. Converting through RGB would round the luma, and clip strong
 * colours. */
static void load_only_luma_if_possible(struct graph *graph) {
    bool possible = encoding_is_yuv(&graph->input);
    for (size_t i = 0; i < graph->count; i++)
        possible &= only_moves_pixels(&graph->steps[i]);
    if (!possible)
        return;
    graph->input.pixel.channels = graph->pixel.channels = 1;
    for (size_t i = 0; i < graph->count; i++)
        graph->steps[i].channels = 1;
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)values, (void)error;
    load_only_luma_if_possible(graph);
    bool mosaic = graph->pixel.mosaic;
    if (mosaic)
        debayer_add_interpolation(graph);
    if (graph->pixel.channels > 1) {
        const struct type *type = graph_type(graph);
        graph->pixel.channels = 1;
        struct step *step =
            graph_add(graph, STEP_POINT, (struct snippet){"stages/gray.cl", "luma"}, type);
        step->pairs = true;
        step_define(step, "SUM", "%s", type_of_sum(type, 32768, false)->name);
    }
    if (mosaic)
        debayer_add_border(graph);
    return true;
}

const struct stage stage_gray = {
    .name = "gray",
    .help = "brightness of a colour or Bayer frame; passes mono through",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .add_steps = add_steps,
};
