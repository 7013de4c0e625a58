#include "kernels/graph/stage.h"

enum { NORM, SCALE, TYPE, BORDER };

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    const struct type *sum = type_of_sum(graph_type(graph), 8, true);
    struct step *step =
        graph_add_stencil(graph, (struct snippet){"stages/sobel.cl", "magnitude"},
                          stage_result_type(graph, &values[TYPE]), 1, 1, values[BORDER].whole);
    step->parameters[0].real = (float)values[SCALE].number;
    step->pairs = true;
    step_define(step, "SUM", "%s", sum->name);
    step_define(step, "NORM", "%d", values[NORM].whole + 1);
    step_define(step, "SCALED", "%d", values[SCALE].number != 1);
    return true;
}

const struct stage stage_sobel = {
    .name = "sobel",
    .help = "the magnitude of the 3x3 Sobel gradient",
    .options = {NORM_OPTION("l2"),
                {"scale", "multiplies the magnitude", OPTION_NUMBER, "1", 0, 1e6, .live = true},
                TYPE_OPTION("auto"),
                BORDER_OPTION("mirror")},
    .add_steps = add_steps,
};
