#include "client/web/measurements.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { LEVELS = 1 << 16 };

static const double CLIPPED_FRACTION = 0.001; /* ignored at each end by automatic contrast */

/* The number of samples at each level. For samples of up to 16 bits each level is one value, so the
 * results are exact. */
struct level_histogram {
    double origin, step, total;
    uint32_t counts[LEVELS];
};

static bool has_16_bits_or_fewer(const struct result_copy *copy) {
    return sample_size(copy->header.header.geometry.encoding.pixel.sample) <= 2;
}

static void find_range(const struct result_copy *copy, float *row,
                       struct level_histogram *histogram) {
    float min = INFINITY, max = -INFINITY;
    int length = copy->width * copy->channels;
    for (int y = 0; y < copy->height; y++) {
        result_copy_read(copy, 0, y, copy->width, row);
#pragma omp simd reduction(min : min) reduction(max : max)
        for (int i = 0; i < length; i++) {
            min = MIN(min, row[i]);
            max = MAX(max, row[i]);
        }
    }
    histogram->origin = min;
    histogram->step = max > min ? ((double)max - min) / (LEVELS - 1) : 1;
}

static void count_levels(const struct result_copy *copy, float *row,
                         struct level_histogram *histogram, uint64_t *saturated) {
    histogram->origin = result_copy_type_max(copy) == INT16_MAX ? INT16_MIN : 0;
    histogram->step = 1;
    if (!has_16_bits_or_fewer(copy))
        find_range(copy, row, histogram);
    int length = copy->width * copy->channels;
    int *levels = must(malloc(sizeof *levels * length));
    double origin = histogram->origin, scale = 1 / histogram->step;
    float type_max = (float)result_copy_type_max(copy);
    for (int y = 0; y < copy->height; y++) {
        result_copy_read(copy, 0, y, copy->width, row);
        int full = 0;
        for (int i = 0; i < length; i++) {
            levels[i] = (int)((row[i] - origin) * scale + 0.5);
            full += row[i] >= type_max;
        }
        for (int i = 0; i < length; i++)
            histogram->counts[levels[i] & (LEVELS - 1)]++;
        *saturated += full;
    }
    histogram->total = (double)length * copy->height;
    free(levels);
}

static double value_of(const struct level_histogram *histogram, int level) {
    return histogram->origin + histogram->step * level;
}

/* Returns the value that would have index `below` if the samples were sorted. */
static double value_at_rank(const struct level_histogram *histogram, double below) {
    int level = 0;
    for (uint64_t seen = 0;
         level < LEVELS - 1 && (double)(seen += histogram->counts[level]) <= below;)
        level++;
    return value_of(histogram, level);
}

/* Returns the standard deviation. */
static double summarise(const struct level_histogram *histogram,
                        struct measurements *measurements) {
    double clipped = floor(CLIPPED_FRACTION * histogram->total), last = histogram->total - 1;
    measurements->min = value_at_rank(histogram, 0);
    measurements->max = value_at_rank(histogram, last);
    measurements->black = value_at_rank(histogram, clipped);
    measurements->white = value_at_rank(histogram, last - clipped);
    if (measurements->white == measurements->black) { /* for example, a few edges on black */
        measurements->black = measurements->min;
        measurements->white = measurements->max;
    }
    if (measurements->white ==
        measurements->black) { /* a flat frame is shown white, unless it has no light */
        measurements->black = fmin(measurements->min, 0);
        measurements->white = measurements->max > 0 ? measurements->max : 1;
    }
    /* Limit the range, so that a hot pixel does not push all other pixels into one bar. */
    double top = fmin(measurements->max, 2 * measurements->white - measurements->black);
    int bar_levels = (int)((top - measurements->min) / histogram->step) / HISTOGRAM_BARS + 1;
    measurements->bar_width = bar_levels * histogram->step;
    double sum = 0, squares = 0;
    for (int level = 0, first = -1; level < LEVELS; level++) {
        if (!histogram->counts[level])
            continue;
        first = first < 0 ? level : first;
        measurements->bars[MIN((level - first) / bar_levels, HISTOGRAM_BARS - 1)] +=
            histogram->counts[level];
        sum += (double)histogram->counts[level] * level;
        squares += (double)histogram->counts[level] * level * level;
    }
    double mean = sum / histogram->total;
    measurements->mean = histogram->origin + histogram->step * mean;
    return histogram->step * sqrt(fmax(squares / histogram->total - mean * mean, 0));
}

/* Differences span two pixels, so that they stay within one colour of a mosaic. */
static void measure_shape(const struct result_copy *copy, float *rows, float threshold,
                          struct measurements *measurements) {
    int channels = copy->channels, length = copy->width * channels, across = 2 * channels;
    double light = 0, moment_x = 0, moment_y = 0, squares = 0;
    float *positions = rows + 3 * (size_t)length;
    for (int i = 0, x = 0; i < length; x += ++i % channels == 0)
        positions[i] = (float)x;
    for (int y = 0; y < copy->height; y++) {
        float *row = rows + (size_t)(y % 3) * length,
              *above = rows + (size_t)((y + 1) % 3) * length;
        float row_light = 0, row_moment = 0, row_squares = 0;
        result_copy_read(copy, 0, y, copy->width, row);
#pragma omp simd reduction(+ : row_light, row_moment)
        for (int i = 0; i < length; i++) {
            float excess = MAX(row[i] - threshold, 0.0F);
            row_light += excess;
            row_moment += excess * positions[i];
        }
        int end = y < 2 ? 0 : length;
#pragma omp simd reduction(+ : row_squares)
        for (int i = across; i < end; i++) {
            float dx = row[i] - row[i - across], dy = row[i] - above[i];
            row_squares += dx * dx + dy * dy;
        }
        light += row_light;
        moment_x += row_moment;
        moment_y += (double)row_light * y;
        squares += row_squares;
    }
    measurements->centroid_x = moment_x / light;
    measurements->centroid_y = moment_y / light;
    double count = fmax(length - across, 0) * fmax(copy->height - 2, 0);
    measurements->focus = 100 * sqrt(squares / count) / fabs(measurements->mean);
}

void measurements_compute(const struct result_copy *copy, struct measurements *measurements) {
    *measurements = (struct measurements){0};
    struct level_histogram *histogram = must(calloc(1, sizeof *histogram));
    float *rows = must(calloc(4 * (size_t)copy->width * copy->channels, sizeof *rows));
    count_levels(copy, rows, histogram, &measurements->saturated);
    double deviation = summarise(histogram, measurements);
    measure_shape(copy, rows, (float)(measurements->mean + deviation / 2), measurements);
    free(rows);
    free(histogram);
}

void measurements_describe(const struct measurements *measurements, json_object *object) {
    json_add_number(object, "least", measurements->min);
    json_add_number(object, "most", measurements->max);
    json_add_number(object, "mean", measurements->mean);
    json_add_number(object, "centroid_x", measurements->centroid_x);
    json_add_number(object, "centroid_y", measurements->centroid_y);
    json_add_number(object, "focus", measurements->focus);
    json_add_count(object, "saturated", measurements->saturated);
    json_add_number(object, "bar_width", measurements->bar_width);
    json_object *bars = json_add_list(object, "bars");
    for (size_t i = 0; i < HISTOGRAM_BARS; i++)
        json_object_array_add(bars, must(json_object_new_uint64(measurements->bars[i])));
}
