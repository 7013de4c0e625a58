#include "client/cli/picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { PANEL_SIDE_MAX = 2048, GAP = 8, SAMPLES_MAX = 100003 };

/* The fraction of the darkest and of the brightest pixels that is ignored, so that hot pixels do
 * not determine the contrast. */
static const double OUTLIERS = 0.005;

/* One half of the picture, in the frame's own values. */
struct panel {
    size_t width, height, channels;
    float *values;
};

/* Returns the mean of the finite pixels of the frame that one pixel of the panel covers. */
static float mean_of_box(const struct image *image, const struct panel *panel, size_t x, size_t y,
                         size_t channel) {
    const struct geometry *geometry = &image->geometry;
    size_t left = x * geometry->width / panel->width, top = y * geometry->height / panel->height;
    size_t right = MAX(left + 1, (x + 1) * geometry->width / panel->width);
    size_t bottom = MAX(top + 1, (y + 1) * geometry->height / panel->height);
    size_t row_bytes = geometry_row_bits(geometry) / 8;
    double sum = 0, count = 0;
    for (size_t row = top; row < bottom; row++) {
        for (size_t column = left; column < right; column++) {
            double value =
                sample_get((const char *)image->pixels + row * row_bytes,
                           geometry->encoding.pixel.sample, column * panel->channels + channel);
            sum += isfinite(value) ? value : 0;
            count += isfinite(value) ? 1 : 0;
        }
    }
    return count ? (float)(sum / count) : NAN;
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Finds the values to show as black and as white. */
static void find_range(const struct panel *panel, double *low, double *high) {
    size_t total = panel->width * panel->height * panel->channels, count = 0;
    float *samples = must(malloc(SAMPLES_MAX * sizeof *samples));
    for (size_t i = 0, wanted = MIN(total, SAMPLES_MAX); i < wanted; i++)
        if (!isnan(samples[count] = panel->values[i * total / wanted]))
            count++;
    qsort(samples, count, sizeof *samples, compare_floats);
    size_t outliers = (size_t)(OUTLIERS * (double)count);
    *low = count ? samples[outliers] : 0;
    *high = count ? samples[count - 1 - outliers] : 0;
    free(samples);
    /* If the frame is flat except for a few spots, the range must include the spots. */
    for (size_t i = 0, flat = *low == *high; flat && i < total; i++) {
        *low = fmin(*low, panel->values[i]);
        *high = fmax(*high, panel->values[i]);
    }
}

static void draw_panel(const struct image *image, size_t left, size_t width,
                       struct image *picture) {
    const struct encoding *encoding = &image->geometry.encoding;
    struct panel panel = {width, picture->geometry.height, encoding->pixel.channels};
    float *value = panel.values =
        must(calloc(width * panel.height, panel.channels * sizeof *value));
    for (size_t y = 0; y < panel.height; y++)
        for (size_t x = 0; x < width; x++)
            for (size_t c = 0; c < panel.channels; c++)
                *value++ = mean_of_box(image, &panel, x, y, encoding->reversed ? 2 - c : c);

    double low = 0, high = 0;
    find_range(&panel, &low, &high);
    double gain = high > low ? UINT8_MAX / (high - low) : 0;
    size_t channels = picture->geometry.encoding.pixel.channels;
    for (size_t y = 0; y < panel.height; y++) {
        uint8_t *out = (uint8_t *)picture->pixels + (y * picture->geometry.width + left) * channels;
        for (size_t x = 0; x < width; x++) {
            value = &panel.values[(y * width + x) * panel.channels];
            for (size_t c = 0; c < channels; c++)
                *out++ = (uint8_t)fmin(
                    fmax((value[c < panel.channels ? c : 0] - low) * gain + 0.5, 0), UINT8_MAX);
        }
    }
    free(panel.values);
}

/* Only the daemon can unpack pixels, so a packed frame is shown as its bytes. */
static struct image as_stored(const struct image *image) {
    struct image stored = *image;
    struct geometry *geometry = &stored.geometry;
    if (geometry->encoding.packing) {
        geometry->width = (int)(geometry_row_bits(geometry) / 8);
        geometry->encoding = (struct encoding){{SAMPLE_U8, 1}};
    }
    return stored;
}

bool picture_compose(const struct image *before, const struct image *after, struct image *picture,
                     struct error *error) {
    const struct geometry *first = &before->geometry;
    size_t step = divide_up(MAX(first->width, first->height), PANEL_SIDE_MAX);
    size_t width = divide_up(first->width, step), height = divide_up(first->height, step);
    int channels =
        MAX(first->encoding.pixel.channels, after ? after->geometry.encoding.pixel.channels : 1);
    *picture = (struct image){.limit = SIZE_MAX};
    if (!image_resize(picture, after ? 2 * width + GAP : width, height, SAMPLE_U8, channels, error))
        return false;
    memset(picture->pixels, UINT8_MAX, geometry_bytes(&picture->geometry));
    struct image stored = as_stored(before);
    draw_panel(&stored, 0, width, picture);
    if (after)
        draw_panel(after, width + GAP, width, picture);
    return true;
}
