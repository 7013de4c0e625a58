#include <stdlib.h>

#include "kernels/graph/stage.h"

enum { DARK, FLAT, PEDESTAL, TYPE };

static bool same_size(const struct calibration *a, int width, int height) {
    return a->width == width && a->height == height;
}

static const struct value *check(const struct value *values, struct error *error) {
    const struct value *dark = &values[DARK], *flat = &values[FLAT];
    if (!dark->set && !flat->set)
        error_set(error, "flatfield needs dark=NAME, flat=NAME or both");
    else if (dark->set && flat->set &&
             !same_size(&dark->image, flat->image.width, flat->image.height))
        error_set(error, "%s is %dx%d, but %s is %dx%d; take both at one size", flat->name.text,
                  flat->image.width, flat->image.height, dark->name.text, dark->image.width,
                  dark->image.height);
    else
        return NULL;
    return flat;
}

static const struct value *either(const struct value *values) {
    return &values[values[DARK].set ? DARK : FLAT];
}

static bool measure(const struct step *step, struct extent *extent, struct error *error) {
    return calibration_fits(either(step->values), step->stage, extent, error);
}

static double response(const struct value *values, size_t i) {
    return (double)values[FLAT].image.pixels[i] -
           (values[DARK].set ? values[DARK].image.pixels[i] : 0);
}

static void find_gains(const struct value *values, float *gains, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += response(values, i);
    for (size_t i = 0; i < count; i++)
        gains[i] =
            response(values, i) > 0 ? (float)(total / (double)count / response(values, i)) : 0;
}

static bool lower(struct graph *graph, const struct value *values, struct error *error) {
    const struct calibration *image = &either(values)->image;
    struct step *step =
        graph_add(graph, STEP_POINT, (struct snippet){"stages/flatfield.cl", "gain"},
                  stage_result_type(graph, &values[TYPE]));
    step->measure = measure;
    step->parameters[0].real = (float)values[PEDESTAL].number;
    step->parameters[1].whole = image->width;
    step->parameters[2].whole = image->height;
    step->image_pixels = (size_t)image->width * image->height;
    step_define(step, "HAS_DARK", "%d", values[DARK].set);
    step_define(step, "HAS_FLAT", "%d", values[FLAT].set);
    for (int i = DARK; i <= FLAT; i++)
        if (values[i].set && !(step->images[i] = malloc(step->image_pixels * sizeof(float))))
            return FAIL(error, "there is no memory for %s", values[i].name.text);
    for (size_t i = 0; values[DARK].set && i < step->image_pixels; i++)
        step->images[DARK][i] = image->pixels[i];
    if (values[FLAT].set)
        find_gains(values, step->images[FLAT], step->image_pixels);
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
    .lower = lower,
};
