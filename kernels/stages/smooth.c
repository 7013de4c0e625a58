#include "kernels/parts/state.h"

enum { FRAMES, TYPE };

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    if (values[TYPE].set)
        stage_result_type(graph, &values[TYPE]);
    state_add_running_mean(graph, &values[FRAMES], false);
    return true;
}

const struct stage stage_smooth = {
    .name = "smooth",
    .help = "the running mean of each pixel over recent frames",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .options = {MEAN_FRAMES_OPTION, TYPE_OPTION("auto")},
    .add_steps = add_steps,
    .has_state = true,
};
