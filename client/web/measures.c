#include "client/web/measures.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { LEVELS = 1 << 16 };

static const double CLIPPED_SHARE = 0.001; /* at each end, by automatic contrast */

/* How many samples have each level. Up to 16 bits a level is a value, so all is exact. */
struct census {
    double origin, step, total;
    uint32_t counts[LEVELS];
};

static bool is_narrow(const struct plane *plane) {
    return sample_size(plane->header.header.geometry.encoding.pixel.sample) <= 2;
}

static void find_range(const struct plane *plane, float *row, struct census *census) {
    float least = INFINITY, most = -INFINITY;
    int length = plane->width * plane->channels;
    for (int y = 0; y < plane->height; y++) {
        plane_read(plane, 0, y, plane->width, row);
#pragma omp simd reduction(min : least) reduction(max : most)
        for (int i = 0; i < length; i++) {
            least = MIN(least, row[i]);
            most = MAX(most, row[i]);
        }
    }
    census->origin = least;
    census->step = most > least ? ((double)most - least) / (LEVELS - 1) : 1;
}

static void take_census(const struct plane *plane, float *row, struct census *census,
                        uint64_t *saturated) {
    census->origin = plane_ceiling(plane) == INT16_MAX ? INT16_MIN : 0;
    census->step = 1;
    if (!is_narrow(plane))
        find_range(plane, row, census);
    int length = plane->width * plane->channels;
    int *levels = must(malloc(sizeof *levels * length));
    double origin = census->origin, scale = 1 / census->step;
    float ceiling = (float)plane_ceiling(plane);
    for (int y = 0; y < plane->height; y++) {
        plane_read(plane, 0, y, plane->width, row);
        int full = 0;
        for (int i = 0; i < length; i++) {
            levels[i] = (int)((row[i] - origin) * scale + 0.5);
            full += row[i] >= ceiling;
        }
        for (int i = 0; i < length; i++)
            census->counts[levels[i] & (LEVELS - 1)]++;
        *saturated += full;
    }
    census->total = (double)length * plane->height;
    free(levels);
}

static double value_of(const struct census *census, int level) {
    return census->origin + census->step * level;
}

/* The least value that more than `below` samples do not pass. */
static double value_past(const struct census *census, double below) {
    int level = 0;
    for (uint64_t seen = 0; level < LEVELS - 1 && (double)(seen += census->counts[level]) <= below;)
        level++;
    return value_of(census, level);
}

/* Returns the standard deviation. */
static double summarise(const struct census *census, struct measures *measures) {
    double clipped = floor(CLIPPED_SHARE * census->total), last = census->total - 1;
    measures->least = value_past(census, 0);
    measures->most = value_past(census, last);
    measures->black = value_past(census, clipped);
    measures->white = value_past(census, last - clipped);
    if (measures->white == measures->black) { /* a few edges on black */
        measures->black = measures->least;
        measures->white = measures->most;
    }
    if (measures->white == measures->black) { /* an even frame is white, unless it has no light */
        measures->black = fmin(measures->least, 0);
        measures->white = measures->most > 0 ? measures->most : 1;
    }
    /* A hot pixel is not to squeeze the rest into one bar. */
    double top = fmin(measures->most, 2 * measures->white - measures->black);
    int bar_levels = (int)((top - measures->least) / census->step) / HISTOGRAM_BARS + 1;
    measures->bar_width = bar_levels * census->step;
    double sum = 0, squares = 0;
    for (int level = 0, first = -1; level < LEVELS; level++) {
        if (!census->counts[level])
            continue;
        first = first < 0 ? level : first;
        measures->bars[MIN((level - first) / bar_levels, HISTOGRAM_BARS - 1)] +=
            census->counts[level];
        sum += (double)census->counts[level] * level;
        squares += (double)census->counts[level] * level * level;
    }
    double mean = sum / census->total;
    measures->mean = census->origin + census->step * mean;
    return census->step * sqrt(fmax(squares / census->total - mean * mean, 0));
}

/* Differences span two pixels, so that they stay within one colour of a mosaic. */
static void measure_shape(const struct plane *plane, float *rows, float floor,
                          struct measures *measures) {
    int channels = plane->channels, length = plane->width * channels, across = 2 * channels;
    double light = 0, moment_x = 0, moment_y = 0, squares = 0;
    float *places = rows + 3 * (size_t)length;
    for (int i = 0, x = 0; i < length; x += ++i % channels == 0)
        places[i] = (float)x;
    for (int y = 0; y < plane->height; y++) {
        float *row = rows + (size_t)(y % 3) * length,
              *above = rows + (size_t)((y + 1) % 3) * length;
        float row_light = 0, row_moment = 0, row_squares = 0;
        plane_read(plane, 0, y, plane->width, row);
#pragma omp simd reduction(+ : row_light, row_moment)
        for (int i = 0; i < length; i++) {
            float excess = MAX(row[i] - floor, 0.0F);
            row_light += excess;
            row_moment += excess * places[i];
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
    measures->centroid_x = moment_x / light;
    measures->centroid_y = moment_y / light;
    double count = fmax(length - across, 0) * fmax(plane->height - 2, 0);
    measures->focus = 100 * sqrt(squares / count) / fabs(measures->mean);
}

void measures_take(const struct plane *plane, struct measures *measures) {
    *measures = (struct measures){0};
    struct census *census = must(calloc(1, sizeof *census));
    float *rows = must(calloc(4 * (size_t)plane->width * plane->channels, sizeof *rows));
    take_census(plane, rows, census, &measures->saturated);
    double deviation = summarise(census, measures);
    measure_shape(plane, rows, (float)(measures->mean + deviation / 2), measures);
    free(rows);
    free(census);
}

void measures_describe(const struct measures *measures, json_object *object) {
    json_add_number(object, "least", measures->least);
    json_add_number(object, "most", measures->most);
    json_add_number(object, "mean", measures->mean);
    json_add_number(object, "centroid_x", measures->centroid_x);
    json_add_number(object, "centroid_y", measures->centroid_y);
    json_add_number(object, "focus", measures->focus);
    json_add_count(object, "saturated", measures->saturated);
    json_add_number(object, "bar_width", measures->bar_width);
    json_object *bars = json_add_list(object, "bars");
    for (size_t i = 0; i < HISTOGRAM_BARS; i++)
        json_object_array_add(bars, must(json_object_new_uint64(measures->bars[i])));
}
