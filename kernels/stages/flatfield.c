#include "kernels/stages/flatfield.h"

#include <float.h>
#include <math.h>

#include "kernels/graph/stage.h"
#include "kernels/parts/calibrated.h"

enum { DARK, FLAT, PEDESTAL, TYPE };

/* Gaps */

/* The image's greatest value if that is the maximum of a pixel type, or else NaN. */
static float find_marker(const float *image, size_t count) {
    static const float maxima[] = {UINT8_MAX,        INT16_MAX,         UINT16_MAX,
                                   (float)INT32_MAX, (float)UINT32_MAX, FLT_MAX};
    float greatest = 0;
    for (size_t i = 0; image && i < count; i++)
        greatest = image[i] > greatest ? image[i] : greatest;
    for (size_t i = 0; i < COUNT(maxima); i++)
        if (greatest == maxima[i])
            return greatest;
    return NAN;
}

struct flat_pair flat_pair_of(const float *flat, const float *dark, size_t count) {
    struct flat_pair pair = {
        flat, dark, count, true, find_marker(flat, count), find_marker(dark, count)};
    size_t gaps = 0;
    for (size_t i = 0; i < count; i++)
        gaps += flat_pair_is_gap(&pair, i);
    pair.has_gaps = gaps && 2 * gaps < count;
    return pair;
}

bool flat_pair_is_gap(const struct flat_pair *pair, size_t index) {
    float flat = pair->flat[index];
    return pair->has_gaps && (flat == -1 || flat == -2 || flat == pair->flat_marker ||
                              (pair->dark && pair->dark[index] == pair->dark_marker));
}

double flat_pair_response(const struct flat_pair *pair, size_t index) {
    return (double)pair->flat[index] - (pair->dark ? pair->dark[index] : 0);
}

double flat_pair_mean(const struct flat_pair *pair) {
    double total = 0;
    size_t count = 0;
    for (size_t i = 0; i < pair->count; i++) {
        if (flat_pair_is_gap(pair, i))
            continue;
        total += flat_pair_response(pair, i);
        count++;
    }
    return total / (double)count;
}

/* The stage */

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

static void fill_gains(const struct graph_buffer *buffer, void *data) {
    const struct calibration *flat = buffer->sources[0], *dark = buffer->sources[1];
    struct flat_pair pair =
        flat_pair_of(flat->pixels, dark ? dark->pixels : NULL, (size_t)flat->width * flat->height);
    double mean = flat_pair_mean(&pair);
    for (size_t i = 0; i < pair.count; i++) {
        double own = flat_pair_response(&pair, i);
        ((float *)data)[i] = own > 0 ? (float)(mean / own) : 0;
    }
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    struct step *step =
        graph_add(graph, STEP_POINT, (struct snippet){"stages/flatfield.cl", "gain"},
                  stage_result_type(graph, &values[TYPE]));
    calibrated_prepare(graph, step, values[DARK].set ? DARK : FLAT);
    step->parameters[0].real = (float)values[PEDESTAL].number;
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
    .add_steps = add_steps,
};
