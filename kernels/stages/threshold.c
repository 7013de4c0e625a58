#include <math.h>

#include "kernels/parts/level.h"

enum { LEVEL };

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    const struct type *input = graph_type(graph);
    struct pixel_level level = level_add(graph, &values[LEVEL]);
    bool measured = level.buffer != NO_BUFFER;
    graph->pixel = (struct pixel){SAMPLE_U8, 1};
    struct step *step = graph_add(
        graph, STEP_POINT, (struct snippet){"stages/threshold.cl", measured ? "measured" : "above"},
        &type_uchar);
    if (measured) {
        level_bind(step, &level);
        return true;
    }
    double number = values[LEVEL].number;
    double least_above = input->real ? nextafterf((float)number, INFINITY) : floor(number) + 1;
    step->parameters[0] = parameter_of(input, fmin(fmax(least_above, input->least), input->most));
    step->parameters[1].whole = least_above > input->most ? 0 : 255;
    return true;
}

const struct stage stage_threshold = {
    .name = "threshold",
    .help = "255 where a pixel is above a level, else 0",
    .options = {LEVEL_OPTION("level", "the greatest value that gives 0", NULL)},
    .add_steps = add_steps,
};
