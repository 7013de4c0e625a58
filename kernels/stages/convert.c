#include "kernels/graph/stage.h"

enum { TYPE, SCALE, OFFSET };

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    bool scaled = values[SCALE].number != 1 || values[OFFSET].number != 0;
    if (!scaled && values[TYPE].whole == (int)graph->pixel.sample)
        return true;
    struct step *step = graph_add(
        graph, STEP_POINT, (struct snippet){"stages/convert.cl", scaled ? "scaled" : "plain"},
        stage_result_type(graph, &values[TYPE]));
    step->parameters[0].real = (float)values[SCALE].number;
    step->parameters[1].real = (float)values[OFFSET].number;
    return true;
}

const struct stage stage_convert = {
    .name = "convert",
    .help = "changes the type: multiplies, adds, rounds half to even and saturates",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .options = {TYPE_OPTION(NULL),
                {"scale", "multiplies each value", OPTION_NUMBER, "1", -1e38, 1e38, .live = true},
                {"offset", "is added after that", OPTION_NUMBER, "0", -1e38, 1e38, .live = true}},
    .add_steps = add_steps,
};
