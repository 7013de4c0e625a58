#include "kernels/graph/stage.h"

enum { SIZE, BORDER };

static const char *const sizes[] = {"3", "5", NULL};

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    int radius = values[SIZE].whole + 1;
    struct snippet snippet = {"stages/median.cl", radius == 1 ? "3x3" : "5x5"};
    graph_add_stencil(graph, snippet, graph_type(graph), radius, radius, values[BORDER].whole)
        ->ranks = true;
    return true;
}

const struct stage stage_median = {
    .name = "median",
    .help = "the median of each pixel's neighbourhood, against salt-and-pepper noise",
    .takes = TAKES_COLOUR,
    .options = {{"size", "the side of the window", OPTION_WORD, "3", .words = sizes},
                BORDER_OPTION("replicate")},
    .add_steps = add_steps,
};
