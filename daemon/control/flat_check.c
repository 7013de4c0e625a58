#include "daemon/control/flat_check.h"

#include <math.h>

/* A sensor's dark level drifts with its temperature, so a smaller rise than this is not light. */
static const double DARK_DRIFT = 0.05;

static const float saturation[SAMPLE_COUNT] = {
    [SAMPLE_U8] = UINT8_MAX,          [SAMPLE_U16] = UINT16_MAX,       [SAMPLE_I16] = INT16_MAX,
    [SAMPLE_U32] = (float)UINT32_MAX, [SAMPLE_I32] = (float)INT32_MAX, [SAMPLE_F32] = INFINITY};

/* Means over the pixels that are not saturated. That leaves out the gaps of a detector too. */
struct levels {
    size_t count;
    double signal, dark;
    double noise; /* the absolute difference between the signals of neighbouring pixels */
};

static bool is_saturated(const struct flat_images *images, size_t i) {
    return images->flat[i] >= saturation[images->sample];
}

static double signal_at(const struct flat_images *images, size_t i) {
    return (double)images->flat[i] - (images->dark ? images->dark[i] : 0);
}

static struct levels measure(const struct flat_images *images) {
    enum { NEIGHBOUR = 2 }; /* the next pixel of the same colour in a Bayer mosaic */
    struct levels sums = {0};
    size_t pairs = 0, width = (size_t)images->width;
    for (size_t i = 0; i < width * images->height; i++) {
        if (is_saturated(images, i))
            continue;
        sums.count++;
        sums.signal += signal_at(images, i);
        sums.dark += images->dark ? images->dark[i] : 0;
        if (i % width >= NEIGHBOUR && !is_saturated(images, i - NEIGHBOUR)) {
            sums.noise += fabs(signal_at(images, i) - signal_at(images, i - NEIGHBOUR));
            pairs++;
        }
    }
    double count = fmax((double)sums.count, 1);
    return (struct levels){sums.count, sums.signal / count, sums.dark / count,
                           sums.noise / fmax((double)pairs, 1)};
}

bool flat_check(const struct flat_images *images, struct error *error) {
    struct levels levels = measure(images);
    size_t pixels = (size_t)images->width * images->height;
    if (2 * levels.count < pixels)
        return FAIL(error, "%zu%% of the flat is saturated; use less light or a shorter exposure",
                    100 * (pixels - levels.count) / pixels);
    double least = fmax(levels.noise, DARK_DRIFT * levels.dark);
    return levels.signal > least ||
           FAIL(error,
                "the flat has too little light: its mean is %.3g%s, and must exceed %.3g; uncover "
                "the lens, light it evenly, or average more frames",
                levels.signal, images->dark ? " above the dark" : "", least);
}
