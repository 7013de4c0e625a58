#include <float.h>
#include <math.h>

#include "kernels/parts/calibrated.h"
#include "kernels/parts/level.h"

enum { ABOVE, BELOW, MAP, FILL };

static const char *const fill_words[] = {"nan", NULL};

static double greatest_valid(const struct value *values, const struct type *type) {
    if (values[ABOVE].set) /* a measured level is compared separately */
        return level_base(type,
                          values[ABOVE].level == LEVEL_NUMBER ? values[ABOVE].number : INFINITY);
    if (!values[ABOVE].typed && (values[BELOW].set || values[MAP].set))
        return level_base(type, INFINITY);
    return type->real ? nextafterf(FLT_MAX, 0) : type->most - 1;
}

static double least_valid(const struct value *values, const struct type *type) {
    double limit = values[BELOW].set ? values[BELOW].number : -INFINITY;
    return type->real ? -level_base(type, -limit) : ceil(fmax(limit, type->least));
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    const struct type *input = graph_type(graph);
    if (values[ABOVE].level != LEVEL_NUMBER && graph->pixel.channels > 1)
        return FAIL(error,
                    "a level can be measured on one channel only, and this frame has colour; "
                    "give above= a number, or put gray first");
    struct pixel_level level = {.buffer = NO_BUFFER};
    if (values[ABOVE].set)
        level = level_add(graph, &values[ABOVE]);
    double fill = values[FILL].is_word ? NAN : values[FILL].number;
    if (isnan(fill))
        graph->pixel.sample = SAMPLE_F32;
    const struct type *result = type_of(graph->pixel.sample);
    if (!result->real && (fill != rint(fill) || fill < result->least || fill > result->most))
        return FAIL(error,
                    "fill=%.10g does not fit %s; give a whole number from %.0f to %.0f, or nan",
                    fill, sample_names[graph->pixel.sample], result->least, result->most);
    if (!(fill < 1 << graph->pixel.depth))
        graph->pixel.depth = 0;

    double greatest = greatest_valid(values, input), least = least_valid(values, input);
    if (least > greatest) { /* then every value is invalid, and the limits may not fit the type */
        greatest = 0;
        least = 1;
    }
    struct step *step =
        graph_add(graph, STEP_POINT, (struct snippet){"stages/mask.cl", "invalid"}, result);
    step->parameters[0] = parameter_of(input, greatest);
    step->parameters[1] = parameter_of(input, least);
    step->parameters[2] = parameter_of(result, fill);
    step_define(step, "MEASURED", "%d", level.buffer != NO_BUFFER);
    if (level.buffer != NO_BUFFER)
        level_bind(step, &level);
    step_define(step, "HAS_MAP", "%d", values[MAP].set);
    if (!values[MAP].set)
        return true;

    const struct calibration *map = values[MAP].image;
    calibrated_prepare(graph, step, MAP);
    struct graph_buffer buffer = calibration_buffer("map", map);
    step_bind(step, graph_add_buffer(graph, &buffer));
    return true;
}

const struct stage stage_mask = {
    .name = "mask",
    .help = "replaces invalid pixels, such as a detector's gaps, by a number or by NaN",
    .takes = TAKES_COLOUR | TAKES_MOSAIC,
    .options = {LEVEL_OPTION("above",
                             "greater values are invalid; auto masks only the type's maximum",
                             "auto"),
                {"below", "lesser values are invalid", OPTION_NUMBER, "none", -1e38, 1e38,
                 .live = true},
                {"map", "an image that is not 0 at invalid pixels", OPTION_CALIBRATION, "none"},
                {"fill", "replaces invalid pixels; nan makes the result float32", OPTION_NUMBER,
                 "0", -1e38, 1e38, .words = fill_words}},
    .add_steps = add_steps,
};
