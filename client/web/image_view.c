#include "client/web/image_view.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/clock.h"

enum { SHOWN_SIDE_MAX = 2048, WHITE = 254, SATURATED = 255 };
enum { LOG_RANGE = 1000, LOG_STEPS = 1 << 15 }; /* the logarithmic scale spans three decades */

/* A view in the pixels of one side. It begins on a multiple of the step, so that the picture does
 * not flicker while the user pans. */
struct view_region {
    int x, y, width, height, step;
    double black, white;
    bool is_logarithmic;
    float saturation; /* the value from which a pixel is marked, or infinity */
};

struct position {
    double x, y;
};

/* Turns a position in the raw frame into one in the image. Pixel centres are whole numbers in both.
 */
static struct position from_raw(const struct result_copy *copy, double x, double y) {
    const double *m = copy->header.annotations.mapping;
    double determinant = m[0] * m[4] - m[1] * m[3];
    x -= m[2];
    y -= m[5];
    return (struct position){(m[4] * x - m[1] * y) / determinant,
                             (m[0] * y - m[3] * x) / determinant};
}

static int clamp_to(double value, int max) {
    return (int)fmin(fmax(value, 0), max);
}

static struct view_region region_of(const struct view *view, const struct snapshot *snapshot,
                                    enum side side) {
    const struct result_copy *copy = &snapshot->copies[side];
    struct position a = from_raw(copy, view->x - 0.5, view->y - 0.5),
                    b = from_raw(copy, view->x + view->width - 0.5, view->y + view->height - 0.5);
    int left = clamp_to(fmin(a.x, b.x) + 0.5, copy->width),
        top = clamp_to(fmin(a.y, b.y) + 0.5, copy->height),
        right = clamp_to(ceil(fmax(a.x, b.x) + 0.5), copy->width),
        bottom = clamp_to(ceil(fmax(a.y, b.y) + 0.5), copy->height);
    const double *mapping = copy->header.annotations.mapping;
    int step = MAX(clamp_to(view->step / hypot(mapping[0], mapping[1]), SIDE_MAX),
                   MAX(right - left, bottom - top) / (SHOWN_SIDE_MAX + 1) + 1);
    const struct measurements *measurements = &snapshot->measurements[side];
    double black = measurements->black, span = measurements->white - black;
    /* Thin lines on black would fade when the picture is reduced. */
    if (side == SIDE_RESULT && measurements->is_sparse)
        span /= MIN(step, 4);
    bool marks = side == SIDE_RAW && view->marks_saturation && measurements->saturated;
    left -= left % step;
    top -= top % step;
    return (struct view_region){left,
                                top,
                                MIN((int)round_up(right - left, step), copy->width - left),
                                MIN((int)round_up(bottom - top, step), copy->height - top),
                                step,
                                isnan(view->black[side]) ? black : view->black[side],
                                isnan(view->white[side]) ? black + span : view->white[side],
                                view->logarithmic != 0,
                                marks ? (float)result_copy_type_max(copy) : INFINITY};
}

/* Drawing */

static uint8_t logarithms[LOG_STEPS + 1];

static void fill_logarithms(void) {
    for (int i = 0; i <= LOG_STEPS; i++)
        logarithms[i] =
            (uint8_t)lround(WHITE * log1p((double)i * LOG_RANGE / LOG_STEPS) / log1p(LOG_RANGE));
}

/* Sums each column over `rows` rows. If pixels are marked, a saturated one makes its sum infinite.
 */
static void add_rows(const struct result_copy *copy, const struct view_region *region, int y,
                     int rows, float *restrict sums, float *restrict row) {
    int length = region->width * copy->channels;
    float saturation = region->saturation;
    memset(sums, 0, length * sizeof *sums);
    for (int below = 0; below < rows; below++) {
        result_copy_read(copy, region->x, y + below, region->width, (float)region->black, row);
        for (int i = 0; i < length; i++)
            sums[i] += row[i] < saturation ? row[i] : INFINITY;
    }
}

static void scale_row(const struct view_region *region, const float *restrict means, size_t count,
                      uint8_t *restrict bytes) {
    float top = region->is_logarithmic ? LOG_STEPS : WHITE, black = (float)region->black;
    float gain = (float)(top / (region->white - region->black));
    for (size_t i = 0; !region->is_logarithmic && i < count; i++) {
        float level = (means[i] - black) * gain + 0.5F;
        bytes[i] = (uint8_t)(level > 0 ? MIN(level, top) : 0);
    }
    for (size_t i = 0; region->is_logarithmic && i < count; i++) {
        float level = (means[i] - black) * gain + 0.5F;
        bytes[i] = logarithms[(int)(level > 0 ? MIN(level, top) : 0)];
    }
    for (size_t i = 0; isfinite(region->saturation) && i < count; i++)
        bytes[i] = means[i] == INFINITY ? SATURATED : bytes[i];
}

/* Each pixel shown is the mean of its square, because picking one pixel would break thin edges. */
static void draw_region(const struct result_copy *copy, const struct view_region *region,
                        FILE *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_logarithms);
    int channels = copy->channels, step = region->step;
    size_t length = (size_t)region->width * channels;
    float *sums = must(calloc(2 * length + 1, sizeof *sums));
    uint8_t *bytes = must(malloc(length + 1));
    for (int y = 0; y < region->height; y += step) {
        int rows = MIN(step, region->height - y);
        add_rows(copy, region, region->y + y, rows, sums, sums + length);
        float *means = sums + length, *mean = means;
        for (int x = 0; x < region->width; x += step) {
            int columns = MIN(step, region->width - x);
            float share = 1 / (float)(rows * columns);
            for (int channel = 0; channel < channels; channel++) {
                float sum = 0;
                for (int i = 0; i < columns; i++)
                    sum += sums[(x + i) * channels + channel];
                *mean++ = sum * share;
            }
        }
        scale_row(region, means, (size_t)(mean - means), bytes);
        fwrite(bytes, 1, (size_t)(mean - means), out);
    }
    free(bytes);
    free(sums);
}

/* Describing */

/* A cut goes through the whole image, and has the mean of a pixel's channels. */
static void add_cut(const struct result_copy *copy, int x, int y, bool is_row, json_object *object,
                    struct binary_reply *reply) {
    int length = is_row ? copy->width : copy->height;
    binary_reply_add_array(reply, object, is_row ? "row_cut" : "column_cut", SAMPLE_F32, length);
    for (int i = 0; i < length; i++) {
        double sum = 0;
        for (int channel = 0; channel < copy->channels; channel++)
            sum += result_copy_value(copy, is_row ? i : x, is_row ? y : i, channel);
        fwrite_unlocked(&(float){(float)(sum / copy->channels)}, sizeof(float), 1, reply->out);
    }
}

/* The values are sent as text, because JSON has no NaN. */
static void add_probe(const struct view *view, const struct result_copy *copy, json_object *object,
                      struct binary_reply *reply) {
    struct position probe = from_raw(copy, view->probe_x, view->probe_y);
    double x = floor(probe.x + 0.5), y = floor(probe.y + 0.5);
    if (!(x >= 0 && x < copy->width && y >= 0 && y < copy->height))
        return;
    json_object *values = json_add_list(object, "probe");
    for (int channel = 0; channel < copy->channels; channel++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", isinf(result_copy_type_max(copy)) ? 7 : 10,
                 result_copy_value(copy, (int)x, (int)y, channel));
        json_object_array_add(values, must(json_object_new_string(text)));
    }
    for (int is_row = 0; view->has_cuts && is_row < 2; is_row++)
        add_cut(copy, (int)x, (int)y, is_row, object, reply);
}

static void describe(const struct result_copy *copy, const struct view_region *region,
                     json_object *object) {
    const struct result_header *header = &copy->header;
    const struct {
        const char *key;
        double value;
    } numbers[] = {
        {"width", copy->width},
        {"height", copy->height},
        {"channels", copy->channels},
        {"x", region->x},
        {"y", region->y},
        {"step", region->step},
        {"columns", (double)divide_up(region->width, region->step)},
        {"rows", (double)divide_up(region->height, region->step)},
        {"black", region->black},
        {"white", region->white},
        {"log_range", region->is_logarithmic ? LOG_RANGE : 0},
        {"revision", (double)header->revision},
        {"age_ms", (double)(int64_t)(clock_unix_ns() - header->received_ns) / NS_PER_MS},
    };
    for (size_t i = 0; i < COUNT(numbers); i++)
        json_add_number(object, numbers[i].key, numbers[i].value);
    json_object *mapping = json_add_list(object, "mapping");
    for (size_t i = 0; i < COUNT(header->annotations.mapping); i++)
        json_object_array_add(mapping,
                              must(json_object_new_double(header->annotations.mapping[i])));
    /* These two are sent as text, because a browser would round large integers. */
    char number[24];
    snprintf(number, sizeof number, "%" PRIu64, header->header.frame);
    json_add_text(object, "frame", number);
    json_add_text(object, "meta", header->header.meta);
    json_add_text(object, "type", encoding_name(&header->header.geometry.encoding));
    json_add_text(object, "chain", copy->chain);
}

void image_view_add(const struct view *view, const struct snapshot *snapshot, enum side side,
                    json_object *object, struct binary_reply *reply) {
    const struct result_copy *copy = &snapshot->copies[side];
    struct view_region region = region_of(view, snapshot, side);
    describe(copy, &region, object);
    measurements_describe(&snapshot->measurements[side], object);
    add_probe(view, copy, object, reply);
    binary_reply_add_array(reply, object, "pixels", SAMPLE_U8,
                           divide_up(region.width, region.step) *
                               divide_up(region.height, region.step) * copy->channels);
    draw_region(copy, &region, reply->out);
}
