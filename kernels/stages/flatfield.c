#include "kernels/graph/stage.h"

enum { DARK, FLAT, PEDESTAL, TYPE };

static const struct value *check(const struct value *values, struct error *error) {
    const struct value *dark = &values[DARK], *flat = &values[FLAT];
    if (!dark->set && !flat->set)
        error_set(error, "flatfield needs dark=NAME, flat=NAME or both");
    else if (dark->set && flat->set &&
             (dark->image->width != flat->image->width ||
              dark->image->height != flat->image->height))
        error_set(error, "%s is %dx%d, but %s is %dx%d; take both at one size", flat->name.text,
                  flat->image->width, flat->image->height, dark->name.text, dark->image->width,
                  dark->image->height);
    else
        return NULL;
    return flat;
}

static const struct value *either(const struct value *values) {
    return &values[values[DARK].set ? DARK : FLAT];
}

static bool check_size(const struct step *step, struct extent *extent, struct error *error) {
    return calibration_fits(either(step->values), step->stage, extent, error);
}

/* `dark` may be NULL. */
static double response(const struct calibration *flat, const struct calibration *dark, size_t i) {
    return (double)flat->pixels[i] - (dark ? dark->pixels[i] : 0);
}

static void fill_gains(const struct graph_buffer *buffer, void *data) {
    const struct calibration *flat = buffer->sources[0], *dark = buffer->sources[1];
    size_t count = (size_t)flat->width * flat->height;
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += response(flat, dark, i);
    for (size_t i = 0; i < count; i++) {
        double own = response(flat, dark, i);
        ((float *)data)[i] = own > 0 ? (float)(total / (double)count / own) : 0;
    }
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    const struct calibration *image = either(values)->image;
    struct step *step =
        graph_add(graph, STEP_POINT, (struct snippet){"stages/flatfield.cl", "gain"},
                  stage_result_type(graph, &values[TYPE]));
    step->resize = check_size;
    step->parameters[0].real = (float)values[PEDESTAL].number;
    step->parameters[1].whole = image->width;
    step->parameters[2].whole = image->height;
    step_define(step, "HAS_DARK", "%d", values[DARK].set);
    step_define(step, "HAS_FLAT", "%d", values[FLAT].set);
    if (values[DARK].set) {
        struct graph_buffer dark = calibration_buffer("dark", values[DARK].image);
        step_bind(step, graph_add_buffer(graph, &dark));
    }
    if (values[FLAT].set) {
        struct graph_buffer gain = calibration_buffer("gain", values[FLAT].image);
        gain.fill = fill_gains;
        gain.sources[1] = values[DARK].image;
        step_bind(step, graph_add_buffer(graph, &gain));
    }
    return true;
}

const struct stage stage_flatfield = {
    .name = "flatfield",
    .help = "subtracts a dark frame, and evens out the response by a flat one",
    .takes = TAKES_MOSAIC,
    .options = {{"dark", "the frame without light", OPTION_CALIBRATION, "none"},
                {"flat", "the frame in even light", OPTION_CALIBRATION, "none"},
                {"pedestal", "is added at the end", OPTION_NUMBER, "0", -1e38, 1e38, .live = true},
                TYPE_OPTION("float32")},
    .check = check,
    .lower = add_steps,
};
