#include "kernels/stage.h"

static bool measure(const struct step *step, struct extent *extent, struct error *error) {
    (void)step, (void)error;
    extent->notes.packed_width = extent->width;
    extent->width = (int)divide_up(extent->width, 8);
    return true;
}

static bool lower(struct lowering *lowering, const struct value *values, struct error *error) {
    (void)values, (void)error;
    lowering->pixel = (struct pixel){SAMPLE_U8, 1};
    struct step *step = lowering_add(lowering, STEP_RESAMPLE,
                                     (struct snippet){"stages/pack.cl", "bits"}, &type_uchar);
    step->factor_x = 8;
    step->measure = measure;
    return true;
}

const struct stage stage_pack = {
    .name = "pack",
    .help = "one bit a pixel, set where it is not zero, lowest bit first",
    .lower = lower,
};
