#include "kernels/stages/debayer.h"

#include "kernels/stage.h"

#define FILE_NAME "stages/debayer.cl"

void debayer_lower_inside(struct lowering *lowering) {
    const struct type *type = lowering_type(lowering);
    int red = (int)lowering->pixel.mosaic - MOSAIC_RG;
    lowering->pixel = (struct pixel){lowering->pixel.sample, 3, .depth = lowering->pixel.depth};
    struct step *step = lowering_add_stencil(lowering, (struct snippet){FILE_NAME, "bilinear"},
                                             type, 1, 1, BORDER_MIRROR);
    step_define(step, "SUM", "%s", type_of_sum(type, 5, false)->name);
    step_define(step, "RED_X", "%d", red & 1);
    step_define(step, "RED_Y", "%d", red >> 1);
}

void debayer_lower_ring(struct lowering *lowering) {
    lowering_add_stencil(lowering, (struct snippet){FILE_NAME, "ring"}, lowering_type(lowering), 1,
                         1, BORDER_INSET);
}

static bool lower(struct lowering *lowering, const struct value *values, struct error *error) {
    (void)values;
    if (!lowering->pixel.mosaic)
        return FAIL(error, "debayer needs a Bayer mosaic; name it, as with --format BayerRG8, or "
                           "\"format\": \"BayerRG8\" in the frame's header");
    debayer_lower_inside(lowering);
    debayer_lower_ring(lowering);
    lowering->pixel.depth = 0;
    return true;
}

const struct stage stage_debayer = {
    .name = "debayer",
    .help = "RGB from a Bayer mosaic, by bilinear interpolation",
    .takes = TAKES_MOSAIC,
    .lower = lower,
};
