#include "kernels/stage.h"
#include "kernels/stages/debayer.h"

static bool only_moves_pixels(const struct step *step) {
    return step->kind == STEP_RESAMPLE && step->factor_x == 1 && step->factor_y == 1;
}

/* A YUV frame holds its luma. The way through RGB would round it, and clip strong colours. */
static void load_only_luma_if_possible(struct lowering *lowering) {
    bool possible = encoding_is_yuv(&lowering->input);
    for (size_t i = 0; i < lowering->count; i++)
        possible &= only_moves_pixels(&lowering->steps[i]);
    if (!possible)
        return;
    lowering->input.pixel.channels = lowering->pixel.channels = 1;
    for (size_t i = 0; i < lowering->count; i++)
        lowering->steps[i].channels = 1;
}

static bool lower(struct lowering *lowering, const struct value *values, struct error *error) {
    (void)values, (void)error;
    load_only_luma_if_possible(lowering);
    bool mosaic = lowering->pixel.mosaic;
    if (mosaic)
        debayer_lower_inside(lowering);
    if (lowering->pixel.channels > 1) {
        const struct type *type = lowering_type(lowering);
        lowering->pixel.channels = 1;
        struct step *step =
            lowering_add(lowering, STEP_POINT, (struct snippet){"stages/gray.cl", "luma"}, type);
        step_define(step, "SUM", "%s", type_of_sum(type, 32768, false)->name);
    }
    if (mosaic)
        debayer_lower_ring(lowering);
    return true;
}

const struct stage stage_gray = {
    .name = "gray",
    .help = "brightness of a colour or Bayer frame; passes mono through",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .lower = lower,
};
