#include <math.h>

#include "kernels/graph/stage.h"

enum { LEVEL };

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    const struct type *input = graph_type(graph);
    graph->pixel = (struct pixel){SAMPLE_U8, 1};
    struct step *step =
        graph_add(graph, STEP_POINT, (struct snippet){"stages/threshold.cl", "above"}, &type_uchar);
    double level = values[LEVEL].number;
    double least_above = input->real ? nextafterf((float)level, INFINITY) : floor(level) + 1;
    step->parameters[0] = parameter_of(input, fmin(fmax(least_above, input->least), input->most));
    step->parameters[1].whole = least_above > input->most ? 0 : 255;
    return true;
}

const struct stage stage_threshold = {
    .name = "threshold",
    .help = "255 where a pixel is above a level, else 0",
    .options = {{"level", "the greatest value that gives 0", OPTION_NUMBER, NULL, -1e38, 1e38,
                 .live = true}},
    .lower = add_steps,
};
