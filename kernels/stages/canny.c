#include "kernels/parts/edges.h"

enum { HIGH, LOW, NORM };

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    const struct type *input = graph_type(graph);
    bool real = input->size == 4, squared = values[NORM].whole == 1;
    const struct type *sum = real ? &type_float : type_of_sum(input, 8, true);
    const struct type *key = real || (squared && input->size == 2) ? &type_long
                             : squared                             ? &type_int
                                                                   : sum;
    struct edge_keys keys = {key, real, squared, input->size};
    struct step *step = graph_add_stencil(graph, (struct snippet){"stages/canny.cl", "gradient"},
                                          key, 1, 1, BORDER_REPLICATE);
    step->pairs = true;
    step_define(step, "SUM", "%s", sum->name);
    edges_define_keys(step, &keys);
    edges_add(graph, &keys, &values[HIGH]);
    return true;
}

const struct stage stage_canny = {
    .name = "canny",
    .help = "thin, connected edges as 0 and 255; it does not blur, so put gaussian before it",
    .options = {EDGE_THRESHOLD_OPTIONS, NORM_OPTION("l1")},
    .add_steps = add_steps,
};
