#include "kernels/graph/stage.h"

static bool resize(const struct step *step, struct extent *extent, struct error *error) {
    (void)step, (void)error;
    extent->annotations.packed_width = extent->width;
    extent->original_width = 0; /* a calibration of that size does not fit bytes of bits */
    extent->width = (int)divide_up(extent->width, 8);
    return true;
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)values, (void)error;
    graph->pixel = (struct pixel){SAMPLE_U8, 1};
    struct step *step =
        graph_add(graph, STEP_RESAMPLE, (struct snippet){"stages/pack.cl", "bits"}, &type_uchar);
    step->resampling.factor_x = 8;
    step->resize = resize;
    return true;
}

const struct stage stage_pack = {
    .name = "pack",
    .help = "one bit a pixel, set where it is not zero, lowest bit first",
    .add_steps = add_steps,
};
