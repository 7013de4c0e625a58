/* The stages erode, dilate, open, close and tophat. A square is separable, so each erosion or
 * dilation is one step down the columns and one along the rows. */
#include "kernels/graph/stage.h"

enum { SIZE };
enum { SIZE_LIMIT = 31 };

enum operation { ERODE, DILATE };

struct recipe {
    int count;
    enum operation operations[2];
    bool subtracts; /* the outcome from the stage's input */
};

static const struct value *check(const struct value *values, struct error *error) {
    const struct value *size = &values[SIZE];
    if (size->whole % 2)
        return NULL;
    error_set(error, "the size must be odd; use %d or %d", size->whole - 1, size->whole + 1);
    return size;
}

/* A step can read only the step before it. Where a later step needs the stage's input, to subtract
 * from it or to keep its NaN, the steps pass that input on as further channels. */
static bool add_steps(struct graph *graph, const struct value *values, struct recipe recipe) {
    const struct type *type = graph_type(graph);
    const struct type *span = type == &type_short ? &type_ushort
                              : type == &type_int ? &type_uint
                                                  : type;
    int radius = values[SIZE].whole / 2, colours = graph->pixel.channels, count = 2 * recipe.count;
    for (int i = 0; i < count; i++) {
        /* The steps down the columns are the cheaper ones. The first has the widest halo. */
        bool is_vertical = i == 0 || i == 3, is_last = i + 1 == count;
        struct snippet snippet = {"stages/morphology.cl", is_vertical ? "columns" : "rows"};
        struct step *step = graph_add_stencil(graph, snippet, type, is_vertical ? 0 : radius,
                                              is_vertical ? radius : 0, BORDER_REPLICATE);
        step_include(step, (struct snippet){snippet.file, "extremes"});
        step->ranks = true;
        step->stencil.may_begin_pass = i == 2;
        if ((recipe.subtracts || type->real) && !is_last)
            step->channels = 2 * colours;
        step_define(step, "REACH", "%d", radius);
        step_define(step, "ERODES", "%d", recipe.operations[i / 2] == ERODE);
        step_define(step, "COLOURS", "%d", colours);
        step_define(step, "INPUT_CHANNEL", "%d", i ? colours : 0);
        step_define(step, "ENDS_SQUARE", "%d", i % 2);
        step_define(step, "SUBTRACTS", "%d", recipe.subtracts && is_last);
        step_define(step, "SPAN", "%s", span->name);
    }
    return true;
}

#define MORPHOLOGY_STAGE(stage_name, stage_help, ...)                                              \
    static bool lower_##stage_name(struct graph *graph, const struct value *values,                \
                                   struct error *error) {                                          \
        (void)error;                                                                               \
        return add_steps(graph, values, (struct recipe){__VA_ARGS__});                             \
    }                                                                                              \
    const struct stage stage_##stage_name = {                                                      \
        .name = #stage_name,                                                                       \
        .help = (stage_help),                                                                      \
        .takes = TAKES_COLOUR,                                                                     \
        .options = {{"size", "the side of the square, odd", OPTION_INTEGER, "3", 1, SIZE_LIMIT}},  \
        .check = check,                                                                            \
        .lower = lower_##stage_name,                                                               \
    }

MORPHOLOGY_STAGE(erode, "the least value in a square around each pixel", 1, {ERODE});
MORPHOLOGY_STAGE(dilate, "the greatest value in a square around each pixel", 1, {DILATE});
MORPHOLOGY_STAGE(open, "removes bright details smaller than a square", 2, {ERODE, DILATE});
MORPHOLOGY_STAGE(close, "fills dark details smaller than a square", 2, {DILATE, ERODE});
MORPHOLOGY_STAGE(tophat, "keeps bright details smaller than a square, without their background", 2,
                 {ERODE, DILATE}, true);
