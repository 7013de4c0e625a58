#include "kernels/stage.h"

const char *const border_names[] = {"mirror", "replicate", "zero", NULL};
const char *const norm_names[] = {"l1", "l2", NULL};

const struct type *stage_result_type(struct lowering *lowering, const struct value *type) {
    if (type->set)
        lowering->pixel.sample = (enum sample)type->whole;
    lowering->pixel.depth = 0;
    return type_of(lowering->pixel.sample);
}
