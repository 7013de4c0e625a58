/* The stages erode, dilate, open, close and tophat. A square is separable, so each erosion or
 * dilation works down the columns and along the rows in separate steps. */
#include "kernels/graph/stage.h"

#define FILE_NAME "stages/morphology.cl"

enum { SIZE };
enum { SIZE_LIMIT = 31 };

enum operation { ERODE, DILATE };

struct recipe {
    int count;
    enum operation operations[2];
    bool subtracts; /* the outcome from the stage's input */
};

static const struct value *check(const struct value *values, struct error *error) {
    return value_check_odd_size(&values[SIZE], error);
}

/* One step: the extreme of the taps along one axis. */
struct sweep {
    bool is_vertical;
    int reach, spacing;
};

/* A CPU cannot share work between the rows of one step. So it takes a tall window in two steps: a
 * few neighbouring rows, and then every third or fifth row of that result. */
static int plan_columns(const struct graph *graph, int radius, struct sweep *sweeps) {
    int near = !graph->for_cpu || radius < 4 ? radius : radius <= 10 ? 1 : 2;
    sweeps[0] = (struct sweep){true, near, 1};
    sweeps[1] = (struct sweep){true, radius - near, 2 * near + 1};
    return near < radius ? 2 : 1;
}

/* Columns are the cheaper axis, so they get the widest halo: they come first in the first square.
 */
static int plan_square(const struct graph *graph, int radius, bool is_first, struct sweep *sweeps) {
    int count = plan_columns(graph, radius, sweeps + !is_first);
    sweeps[is_first ? count : 0] = (struct sweep){false, radius, 1};
    return count + 1;
}

static struct step *add_sweep(struct graph *graph, struct sweep sweep, enum operation operation) {
    const struct type *type = graph_type(graph);
    const char *section = sweep.spacing > 1 ? "spaced" : sweep.is_vertical ? "columns" : "rows";
    struct step *step = graph_add_stencil(graph, (struct snippet){FILE_NAME, section}, type,
                                          sweep.is_vertical ? 0 : sweep.reach,
                                          sweep.is_vertical ? sweep.reach : 0, BORDER_REPLICATE);
    step_include(step, (struct snippet){FILE_NAME, "extremes"});
    step->ranks = true;
    step_define(step, "REACH", "%d", sweep.reach);
    step_define(step, "SPACING", "%d", sweep.spacing);
    step_define(step, "ERODES", "%d", operation == ERODE);
    step_define(step, "COLOURS", "%d", graph->pixel.channels);
    step_define(step, "SPAN", "%s", type_of_distance(type)->name);
    return step;
}

/* A step can read only the step before it. Where a later step needs the stage's input, to subtract
 * from it or to keep its NaN, the steps pass that input on as further channels. */
static bool add_steps(struct graph *graph, const struct value *values, struct recipe recipe) {
    bool passes_input_on = recipe.subtracts || graph_type(graph)->real;
    int colours = graph->pixel.channels;
    for (int square = 0; square < recipe.count; square++) {
        struct sweep sweeps[3];
        int count = plan_square(graph, values[SIZE].whole / 2, square == 0, sweeps);
        for (int i = 0; i < count; i++) {
            bool ends_square = i + 1 == count, is_last = ends_square && square + 1 == recipe.count;
            struct step *step = add_sweep(graph, sweeps[i], recipe.operations[square]);
            step->stencil.may_begin_pass = i == 0;
            step->channels = passes_input_on && !is_last ? 2 * colours : colours;
            step_define(step, "INPUT_CHANNEL", "%d", square || i ? colours : 0);
            step_define(step, "ENDS_SQUARE", "%d", ends_square);
            step_define(step, "SUBTRACTS", "%d", recipe.subtracts && is_last);
        }
    }
    return true;
}

#define MORPHOLOGY_STAGE(stage_name, stage_help, ...)                                              \
    static bool add_##stage_name(struct graph *graph, const struct value *values,                  \
                                 struct error *error) {                                            \
        (void)error;                                                                               \
        return add_steps(graph, values, (struct recipe){__VA_ARGS__});                             \
    }                                                                                              \
    const struct stage stage_##stage_name = {                                                      \
        .name = #stage_name,                                                                       \
        .help = (stage_help),                                                                      \
        .takes = TAKES_COLOUR,                                                                     \
        .options = {{"size", "the side of the square, odd", OPTION_INTEGER, "3", 1, SIZE_LIMIT}},  \
        .check = check,                                                                            \
        .add_steps = add_##stage_name,                                                             \
    }

MORPHOLOGY_STAGE(erode, "the least value in a square around each pixel", 1, {ERODE});
MORPHOLOGY_STAGE(dilate, "the greatest value in a square around each pixel", 1, {DILATE});
MORPHOLOGY_STAGE(open, "removes bright details smaller than a square", 2, {ERODE, DILATE});
MORPHOLOGY_STAGE(close, "fills dark details smaller than a square", 2, {DILATE, ERODE});
MORPHOLOGY_STAGE(tophat, "keeps bright details smaller than a square, without their background", 2,
                 {ERODE, DILATE}, true);
