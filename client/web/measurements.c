#include "client/web/measurements.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    LEVELS = 1 << 16,
    SURVEYED_MAX = 8192,
    PEAK_FACTOR_MAX = 16, /* by which a small bright spot may widen the automatic contrast */
};

static const double CLIPPED_FRACTION = 0.001; /* ignored at each end by automatic contrast */

/* The number of samples at each level. For samples of up to 16 bits each level is one value, so the
 * results are exact. */
struct level_histogram {
    double origin, step, total;
    float invalid; /* the value with which 32-bit detectors mark gaps and defects, or infinity */
    uint32_t counts[LEVELS + 1]; /* the last is for the samples that are left out */
};

/* How many of `total` samples automatic contrast ignores at each end. */
static double clipped_of(double total) {
    return fmax(floor(CLIPPED_FRACTION * total), total >= 16);
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* For 32-bit samples the levels cover the range in which nearly all of them lie, as estimated from
 * some. Otherwise one hot pixel would put all others into one level. */
static void choose_levels(const struct result_copy *copy, const struct sample_totals *totals,
                          struct level_histogram *histogram) {
    *histogram = (struct level_histogram){totals->min, 1, .invalid = INFINITY};
    if (sample_size(copy->header.header.geometry.encoding.pixel.sample) <= 2)
        return;
    histogram->invalid = (float)result_copy_type_max(copy);
    float values[SURVEYED_MAX];
    size_t pixels = (size_t)copy->width * copy->height, count = 0;
    for (size_t i = 0; i < MIN(pixels, SURVEYED_MAX); i++) {
        /* Multiples of the golden ratio fall on no pattern of rows or columns. */
        size_t at = pixels > SURVEYED_MAX
                        ? (size_t)(fmod((double)i * 0.6180339887498949, 1) * (double)pixels)
                        : i;
        values[count] = (float)result_copy_value(
            copy, (int)(at % copy->width), (int)(at / copy->width), (int)(i % copy->channels));
        count += fabsf(values[count]) < histogram->invalid;
    }
    qsort(values, count, sizeof *values, compare_floats);
    size_t clipped = (size_t)clipped_of((double)count);
    double low = count ? values[clipped] : 0, high = count ? values[count - 1 - clipped] : 0;
    double margin = high > low ? PEAK_FACTOR_MAX * (high - low) : INFINITY;
    histogram->origin = fmax(totals->min, low - margin);
    double span = fmin(totals->max, high + margin) - histogram->origin;
    bool is_whole = isfinite(histogram->invalid) && span < LEVELS;
    histogram->step = is_whole || !(span > 0) ? 1 : span / (LEVELS - 1);
}

static void count_levels(const struct result_copy *copy, float *row,
                         struct level_histogram *histogram) {
    int length = copy->width * copy->channels;
    int *levels = must(malloc(sizeof *levels * length));
    float scale = (float)fmin(1 / histogram->step, 1e30), invalid = histogram->invalid;
    float half_origin = (float)(histogram->origin / 2); /* halves cannot overflow when subtracted */
    for (int y = 0; y < copy->height; y++) {
        result_copy_read(copy, 0, y, copy->width, INFINITY, row);
        for (int i = 0; i < length; i++) {
            float level = (row[i] / 2 - half_origin) * (2 * scale) + 0.5F;
            levels[i] = row[i] < invalid ? (int)MIN(MAX(level, 0.0F), LEVELS - 1.0F) : LEVELS;
        }
        for (int i = 0; i < length; i++)
            histogram->counts[levels[i]]++;
    }
    histogram->total = (double)length * copy->height - histogram->counts[LEVELS];
    free(levels);
}

/* Returns the value that would have index `below` if the samples were sorted. */
static double value_at_rank(const struct level_histogram *histogram, double below) {
    int level = 0;
    for (uint64_t seen = 0;
         level < LEVELS - 1 && (double)(seen += histogram->counts[level]) <= below;)
        level++;
    return histogram->origin + histogram->step * level;
}

/* Measures the focus, and returns the greatest value that a whole square of 2x2 pixels reaches,
 * which single hot pixels do not raise. Differences span two pixels, so that they stay within one
 * colour of a mosaic. */
static double measure_neighbours(const struct result_copy *copy, float *rows, float invalid,
                                 struct measurements *measurements) {
    int channels = copy->channels, length = copy->width * channels, across = 2 * channels;
    double squares = 0;
    float peak = -INFINITY;
    for (int y = 0; y < copy->height; y++) {
        float *row = rows + (size_t)(y % 3) * length,
              *before = rows + (size_t)((y + 2) % 3) * length,
              *above = rows + (size_t)((y + 1) % 3) * length;
        result_copy_read(copy, 0, y, copy->width, (float)measurements->black, row);
        float row_squares = 0;
        int end = y < 2 ? 0 : length;
#pragma omp simd reduction(+ : row_squares) reduction(max : peak)
        for (int i = across; i < end; i++) {
            float dx = row[i] - row[i - across], dy = row[i] - above[i];
            row_squares += dx * dx + dy * dy;
            float least = MIN(MIN(row[i], row[i - channels]), MIN(before[i], before[i - channels]));
            peak = MAX(peak, least < invalid ? least : -INFINITY);
        }
        squares += row_squares;
    }
    double count = fmax(length - across, 0) * fmax(copy->height - 2, 0);
    measurements->focus = 100 * sqrt(squares / count) / fabs(measurements->mean);
    return peak;
}

static void choose_white(const struct level_histogram *histogram, double peak,
                         struct measurements *measurements) {
    double black = measurements->black, last = histogram->total - 1;
    double high = value_at_rank(histogram, last - clipped_of(histogram->total));
    if (high > black)
        measurements->white = fmax(high, fmin(peak, black + PEAK_FACTOR_MAX * (high - black)));
    else /* for example, a few edges on black */
        measurements->white = peak > black ? peak : value_at_rank(histogram, last);
    double span = measurements->white - black;
    measurements->is_sparse = measurements->mean - black < span / 16 && measurements->focus > 50;
    if (span > 0)
        return;
    /* A flat frame is shown white, unless it has no light. */
    measurements->black = measurements->min < black ? measurements->min : fmin(black, 0);
    measurements->white = black > measurements->black ? black : black + fmax(1, -black);
}

/* The range is limited, so that a hot pixel does not push all other pixels into one bar. */
static void fill_bars(const struct level_histogram *histogram, struct measurements *measurements) {
    double span = measurements->white - measurements->black;
    double bottom = fmax(histogram->origin, measurements->black - span);
    double top = fmin(measurements->max, measurements->white + span);
    int first = (int)fmin((bottom - histogram->origin) / histogram->step, LEVELS);
    int bar_levels =
        (int)fmin(fmax(top - bottom, 0) / histogram->step, LEVELS) / HISTOGRAM_BARS + 1;
    measurements->bar_start = histogram->origin + first * histogram->step;
    measurements->bar_width = bar_levels * histogram->step;
    for (int level = 0; level < LEVELS; level++)
        if (histogram->counts[level])
            measurements->bars[MIN(MAX(level - first, 0) / bar_levels, HISTOGRAM_BARS - 1)] +=
                histogram->counts[level];
}

void measurements_compute(const struct result_copy *copy, struct measurements *measurements) {
    struct sample_totals totals = result_copy_totals(copy);
    *measurements = (struct measurements){
        totals.min, totals.max, totals.sum / (double)totals.count, NAN, 0, 1, NAN, totals.saturated,
        0,          1};
    if (!totals.count)
        return;
    struct level_histogram *histogram = must(malloc(sizeof *histogram));
    float *rows = must(calloc(3 * (size_t)copy->width * copy->channels, sizeof *rows));
    choose_levels(copy, &totals, histogram);
    count_levels(copy, rows, histogram);
    if (histogram->total) {
        measurements->median = value_at_rank(histogram, (histogram->total - 1) / 2);
        measurements->black = value_at_rank(histogram, clipped_of(histogram->total));
        choose_white(histogram, measure_neighbours(copy, rows, histogram->invalid, measurements),
                     measurements);
        fill_bars(histogram, measurements);
    }
    free(rows);
    free(histogram);
}

void measurements_describe(const struct measurements *measurements, json_object *object) {
    json_add_number(object, "least", measurements->min);
    json_add_number(object, "most", measurements->max);
    json_add_number(object, "mean", measurements->mean);
    json_add_number(object, "median", measurements->median);
    json_add_number(object, "focus", measurements->focus);
    json_add_count(object, "saturated", measurements->saturated);
    json_add_number(object, "bar_start", measurements->bar_start);
    json_add_number(object, "bar_width", measurements->bar_width);
    json_object *bars = json_add_list(object, "bars");
    for (size_t i = 0; i < HISTOGRAM_BARS; i++)
        json_object_array_add(bars, must(json_object_new_uint64(measurements->bars[i])));
}
