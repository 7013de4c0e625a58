#include "kernels/stage.h"

/* Each is defined in stages/NAME.c. */
#define EACH_STAGE(f) \
    f(copy) \
    f(gray) \
    f(debayer) \
    f(despeckle) \
    f(median) \
    f(gaussian) \
    f(convolve) \
    f(sobel) \
    f(threshold) \
    f(crop) \
    f(bin) \
    f(convert) \
    f(pack)

#define DECLARE(name) extern const struct stage stage_##name;
#define ENTRY(name) &stage_##name,

EACH_STAGE(DECLARE)

const struct stage *const stages[] = {EACH_STAGE(ENTRY) NULL};

const char *const border_names[] = {"mirror", "replicate", "zero", NULL};
const char *const norm_names[] = {"l1", "l2", NULL};

const struct type *stage_result_type(struct lowering *lowering, const struct value *type) {
    if (type->set)
        lowering->pixel.sample = (enum sample)type->whole;
    lowering->pixel.depth = 0;
    return type_of(lowering->pixel.sample);
}
