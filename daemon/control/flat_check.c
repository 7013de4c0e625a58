#include "daemon/control/flat_check.h"

#include <math.h>

#include "kernels/stages/flatfield.h"

/* A sensor's dark level drifts with its temperature, so a smaller rise than this is not light. */
static const double DARK_DRIFT = 0.05;

static const float type_maximum[SAMPLE_COUNT] = {
    [SAMPLE_U8] = UINT8_MAX,          [SAMPLE_U16] = UINT16_MAX,       [SAMPLE_I16] = INT16_MAX,
    [SAMPLE_U32] = (float)UINT32_MAX, [SAMPLE_I32] = (float)INT32_MAX, [SAMPLE_F32] = INFINITY};

/* Means over the pixels that are neither saturated nor gaps. */
struct levels {
    size_t saturated; /* the number of saturated pixels */
    double signal, dark;
    double noise; /* the absolute difference between the signals of neighbouring pixels */
};

/* Many producers send 10, 12 or 14 bits as plain uint16. Then the flat's greatest value tells. */
static float saturation_level(const struct flat_images *images) {
    const struct pixel *pixel = &images->pixel;
    float greatest = 0, format_maximum = (float)((1 << pixel->depth) - 1);
    for (size_t i = 0; i < (size_t)images->width * images->height; i++)
        greatest = fmaxf(greatest, images->flat[i]);
    if (pixel->depth && greatest <= format_maximum)
        return format_maximum;
    bool has_fewer_bits =
        pixel->sample == SAMPLE_U16 && (greatest == 1023 || greatest == 4095 || greatest == 16383);
    return has_fewer_bits ? greatest : type_maximum[pixel->sample];
}

static bool is_usable(const struct flat_pair *pair, float saturation, size_t i) {
    return pair->flat[i] != saturation && !flat_pair_is_gap(pair, i);
}

static struct levels measure(const struct flat_images *images) {
    enum { NEIGHBOUR = 2 }; /* the next pixel of the same colour in a Bayer mosaic */
    struct levels sums = {0};
    size_t usable = 0, neighbours = 0, width = (size_t)images->width;
    struct flat_pair pair = flat_pair_of(images->flat, images->dark, width * images->height);
    float saturation = saturation_level(images);
    for (size_t i = 0; i < pair.count; i++) {
        sums.saturated += pair.flat[i] == saturation;
        if (!is_usable(&pair, saturation, i))
            continue;
        double signal = flat_pair_response(&pair, i);
        usable++;
        sums.signal += signal;
        sums.dark += pair.dark ? pair.dark[i] : 0;
        if (i % width >= NEIGHBOUR && is_usable(&pair, saturation, i - NEIGHBOUR)) {
            sums.noise += fabs(signal - flat_pair_response(&pair, i - NEIGHBOUR));
            neighbours++;
        }
    }
    double count = fmax((double)usable, 1);
    return (struct levels){sums.saturated, sums.signal / count, sums.dark / count,
                           sums.noise / fmax((double)neighbours, 1)};
}

/* Without a dark the sensor's offset looks like light, and only the old flat shows the scale. */
static bool compare_with_old_flat(const struct flat_images *images, double mean,
                                  struct error *error) {
    struct flat_pair old =
        flat_pair_of(images->old_flat, NULL, (size_t)images->width * images->height);
    double old_mean = flat_pair_mean(&old);
    return 2 * mean >= old_mean ||
           FAIL(error,
                "the flat may have been taken without light: its mean is %.5g, less than half of "
                "the old flat's %.5g; uncover the lens, take a dark first, or save it without "
                "checks by --force (in a program, by the kind \"any\")",
                mean, old_mean);
}

bool flat_check(const struct flat_images *images, struct error *error) {
    struct levels levels = measure(images);
    size_t pixels = (size_t)images->width * images->height;
    if (2 * levels.saturated > pixels)
        return FAIL(error, "%zu%% of the flat is saturated; use less light or a shorter exposure",
                    100 * levels.saturated / pixels);
    double least = fmax(levels.noise, DARK_DRIFT * levels.dark);
    if (levels.signal <= least)
        return FAIL(error,
                    "the flat has too little light: its mean is %.3g%s, and must exceed %.3g; "
                    "uncover the lens, light it evenly, or average more frames",
                    levels.signal, images->dark ? " above the dark" : "", least);
    return images->dark || !images->old_flat || compare_with_old_flat(images, levels.signal, error);
}

bool dark_is_much_brighter(const float *dark, const float *old_dark, size_t count) {
    struct flat_pair now = flat_pair_of(dark, NULL, count),
                     old = flat_pair_of(old_dark, NULL, count);
    /* The dark of a counting detector is near 0, where a ratio alone means nothing. */
    return flat_pair_mean(&now) > 2 * fabs(flat_pair_mean(&old)) + 1;
}
