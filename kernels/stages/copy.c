#include "kernels/graph/stage.h"

/* Every pass unpacks what it loads, so there is nothing to add. */
static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)graph, (void)values, (void)error;
    return true;
}

const struct stage stage_copy = {
    .name = "copy",
    .help = "the frame's values, unchanged and unpacked",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .add_steps = add_steps,
};
