#include "kernels/stage.h"
#include "kernels/stages/debayer.h"

static bool lower(struct lowering *lowering, const struct value *values, struct error *error) {
    (void)values, (void)error;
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
