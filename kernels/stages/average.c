#include "kernels/parts/state.h"

enum { FRAMES, MODE, TYPE };
enum { MEAN, SUM, GREATEST, LEAST };

/* The sum of so many 16-bit pixels fits into 32 bits. */
enum { FRAMES_MAX = 65536 };

static const char *const modes[] = {"mean", "sum", "max", "min", NULL};

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    const struct type *input = graph_type(graph);
    int mode = values[MODE].whole, frames = values[FRAMES].whole;
    if (graph->period * (uint64_t)frames > INT32_MAX)
        return FAIL(error, "together the averages would take over 2^31 frames for one result");
    if (mode == SUM && !input->real)
        graph->pixel.sample = input->least < 0 ? SAMPLE_I32 : SAMPLE_U32;
    if (mode == SUM || values[TYPE].set)
        stage_result_type(graph, &values[TYPE]);
    bool adds = mode == MEAN || mode == SUM;
    const char *section = !adds ? "extreme" : input->real ? "float sum" : "whole sum";
    int words = input->real ? (adds ? 3 : 2) : adds && input->size == 4 ? 2 : 1;
    struct step *step =
        state_add_step(graph, &(struct state_step){{"stages/average.cl", section}, words, frames});
    step_define(step, "DIVIDES", "%d", mode == MEAN);
    step_define(step, "BEYOND", "%s", mode == GREATEST ? ">" : "<");
    return true;
}

const struct stage stage_average = {
    .name = "average",
    .help = "one result for each group of frames: their mean, sum, maximum or minimum",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .options = {{"frames", "the number of frames in a group", OPTION_INTEGER, NULL, 1, FRAMES_MAX},
                {"mode", "a mean rounds halves up, and a sum has 32 bits", OPTION_WORD, "mean",
                 .words = modes},
                TYPE_OPTION("auto")},
    .add_steps = add_steps,
    .has_state = true,
};
