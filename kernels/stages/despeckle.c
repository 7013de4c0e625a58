#include <math.h>

#include "kernels/graph/stage.h"

enum { THRESHOLD, BORDER };

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    const struct type *type = graph_type(graph), *span = type_of_distance(type);
    int period = graph->pixel.mosaic ? 2 : 1;
    struct step *step =
        graph_add_stencil(graph, (struct snippet){"stages/despeckle.cl", "outliers"}, type, period,
                          period, values[BORDER].whole);
    step->ranks = true;
    step->stencil.period = period;
    step->parameters[0] = parameter_of(span, fmin(values[THRESHOLD].number, span->most));
    step_define(step, "SPAN", "%s", span->name);
    step_define(step, "SPACING", "%d", period);
    return true;
}

const struct stage stage_despeckle = {
    .name = "despeckle",
    .help = "replaces hot and dead pixels by their 3x3 median, and leaves the rest",
    .takes = TAKES_MOSAIC,
    .options = {{"threshold", "how far from the median a pixel may lie", OPTION_NUMBER, NULL, 0,
                 1e38, .live = true},
                BORDER_OPTION("replicate")},
    .add_steps = add_steps,
};
