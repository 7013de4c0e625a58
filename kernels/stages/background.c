#include "kernels/parts/state.h"

enum { FRAMES, TYPE };

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    stage_result_type(graph, &values[TYPE]);
    state_add_running_mean(graph, &values[FRAMES], true);
    return true;
}

const struct stage stage_background = {
    .name = "background",
    .help = "subtracts from each pixel its running mean over the earlier frames",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .options = {MEAN_FRAMES_OPTION, TYPE_OPTION("float32")},
    .add_steps = add_steps,
    .has_state = true,
};
