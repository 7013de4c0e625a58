#include "kernels/graph/stage.h"

enum { FACTOR, MODE };
enum { MEAN, SUM };

/* Above this factor, picking the pixels out of vectors is slower than scalar code. */
enum { VECTOR_FACTOR_MAX = 4 };

static const char *const modes[] = {"mean", "sum", NULL};

static bool resize(const struct step *step, struct extent *extent, struct error *error) {
    int factor = step->resampling.factor_x;
    if (extent->width < factor || extent->height < factor)
        return FAIL(error, "factor=%d leaves nothing of a frame of %dx%d; use a smaller one",
                    factor, extent->width, extent->height);
    extent->width /= factor;
    extent->height /= factor;
    extent->is_cropped_or_binned = true;
    double centre = (factor - 1) / 2.0;
    mapping_resample(&extent->mapping, (struct point){centre, centre}, factor);
    return true;
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    static const enum sample wider[SAMPLE_COUNT] = {SAMPLE_U16, SAMPLE_U32, SAMPLE_I32,
                                                    SAMPLE_U32, SAMPLE_I32, SAMPLE_F32};
    const struct type *input = graph_type(graph);
    int factor = values[FACTOR].whole, count = factor * factor;
    if (values[MODE].whole == SUM)
        graph->pixel = (struct pixel){wider[graph->pixel.sample], graph->pixel.channels};
    struct step *step = graph_add(graph, STEP_RESAMPLE, (struct snippet){"stages/bin.cl", "blocks"},
                                  type_of(graph->pixel.sample));
    step->resampling.factor_x = step->resampling.factor_y = factor;
    step->scalar = factor > VECTOR_FACTOR_MAX;
    step->resize = resize;
    /* The type also holds the half that is added for rounding, and the offset that makes signed
     * values positive. */
    step_define(step, "SUM", "%s",
                type_of_sum(input, count * (input->least < 0 ? 2 : 1) + 1, false)->name);
    step_define(step, "MEAN", "%d", values[MODE].whole == MEAN);
    return true;
}

const struct stage stage_bin = {
    .name = "bin",
    .help = "joins square blocks of pixels; leftover rows and columns are cut",
    .takes = TAKES_COLOUR,
    .options = {{"factor", "the side of a block", OPTION_INTEGER, "2", 1, 16},
                {"mode", "a sum widens 8 bits to 16, and 16 to 32", OPTION_WORD, "mean",
                 .words = modes}},
    .add_steps = add_steps,
};
