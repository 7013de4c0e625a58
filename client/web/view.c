#include "client/web/view.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/clock.h"

enum { SHOWN_SIDE_MAX = 2048 };

/* A view in one plane's own pixels. It begins on a multiple of the step, so that panning does not
 * shimmer. */
struct window {
    int x, y, width, height, step;
    double black, white;
    int boost; /* of the brightness */
};

static int binning_of(const struct plane *plane) {
    return MAX(plane->header.annotations.binning, 1);
}

static double own_x(const struct plane *plane, double x) {
    return (x - plane->header.annotations.origin_x) / binning_of(plane);
}

static double own_y(const struct plane *plane, double y) {
    return (y - plane->header.annotations.origin_y) / binning_of(plane);
}

static int within(double value, int most) {
    return (int)fmin(fmax(value, 0), most);
}

static struct window window_of(const struct view *view, const struct snapshot *snapshot,
                               enum side side) {
    const struct plane *plane = &snapshot->planes[side];
    int left = within(own_x(plane, view->x), plane->width),
        top = within(own_y(plane, view->y), plane->height);
    int right = MAX(left, within(ceil(own_x(plane, view->x + view->width)), plane->width));
    int bottom = MAX(top, within(ceil(own_y(plane, view->y + view->height)), plane->height));
    int step = MAX(within(view->step / binning_of(plane), SIDE_MAX),
                   MAX(right - left, bottom - top) / (SHOWN_SIDE_MAX + 1) + 1);
    const struct measures *measures = &snapshot->measures[side];
    /* Thin lines on black would fade as they shrink. */
    bool sparse = side == SIDE_RESULT &&
                  measures->mean - measures->black < (measures->white - measures->black) / 16;
    left -= left % step;
    top -= top % step;
    return (struct window){left,
                           top,
                           MIN((int)round_up(right - left, step), plane->width - left),
                           MIN((int)round_up(bottom - top, step), plane->height - top),
                           step,
                           isnan(view->black[side]) ? measures->black : view->black[side],
                           isnan(view->white[side]) ? measures->white : view->white[side],
                           sparse ? MIN(step, 4) : 1};
}

/* The sum of each column of `rows` rows. */
static void add_rows(const struct plane *plane, const struct window *window, int y, int rows,
                     float *restrict sums, float *restrict row) {
    int length = window->width * plane->channels;
    plane_read(plane, window->x, y, window->width, sums);
    for (int below = 1; below < rows; below++) {
        plane_read(plane, window->x, y + below, window->width, row);
        for (int i = 0; i < length; i++)
            sums[i] += row[i];
    }
}

/* Each pixel shown is the mean of its square, as picking one of them would break thin edges. */
static void draw_window(const struct plane *plane, struct window window, FILE *out) {
    int channels = plane->channels, step = window.step;
    size_t length = (size_t)window.width * channels;
    float *sums = must(calloc(2 * length + 1, sizeof *sums));
    uint8_t *bytes = must(malloc(length + 1));
    float black = (float)window.black,
          gain = (float)(255 * window.boost / (window.white - window.black));
    for (int y = 0; y < window.height; y += step) {
        int rows = MIN(step, window.height - y);
        add_rows(plane, &window, window.y + y, rows, sums, sums + length);
        float *means = sums + length, *mean = means;
        for (int x = 0; x < window.width; x += step) {
            int columns = MIN(step, window.width - x);
            float share = 1 / (float)(rows * columns);
            for (int channel = 0; channel < channels; channel++) {
                float sum = 0;
                for (int i = 0; i < columns; i++)
                    sum += sums[(x + i) * channels + channel];
                *mean++ = sum * share;
            }
        }
        size_t count = (size_t)(mean - means);
        for (size_t i = 0; i < count; i++) {
            float level = (means[i] - black) * gain + 0.5F;
            bytes[i] = (uint8_t)(level > 0 ? MIN(level, 255.0F) : 0);
        }
        fwrite(bytes, 1, count, out);
    }
    free(bytes);
    free(sums);
}

/* As text, since JSON has no NaN. */
static void describe_probe(const struct view *view, const struct plane *plane,
                           json_object *object) {
    double x = own_x(plane, view->probe_x), y = own_y(plane, view->probe_y);
    if (!(x >= 0 && x < plane->width && y >= 0 && y < plane->height))
        return;
    json_object *values = json_add_list(object, "probe");
    for (int channel = 0; channel < plane->channels; channel++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", isinf(plane_ceiling(plane)) ? 7 : 10,
                 plane_value(plane, (int)x, (int)y, channel));
        json_object_array_add(values, must(json_object_new_string(text)));
    }
}

static void describe_side(const struct plane *plane, const struct window *window,
                          json_object *object) {
    const struct result_header *header = &plane->header;
    const struct {
        const char *key;
        double value;
    } numbers[] = {
        {"width", plane->width},
        {"height", plane->height},
        {"channels", plane->channels},
        {"origin_x", header->annotations.origin_x},
        {"origin_y", header->annotations.origin_y},
        {"binning", binning_of(plane)},
        {"x", window->x},
        {"y", window->y},
        {"step", window->step},
        {"columns", (double)divide_up(window->width, window->step)},
        {"rows", (double)divide_up(window->height, window->step)},
        {"black", window->black},
        {"white", window->white},
        {"revision", (double)header->revision},
        {"age_ms", (double)(int64_t)(clock_unix_ns() - header->received_ns) / NS_PER_MS},
    };
    for (size_t i = 0; i < COUNT(numbers); i++)
        json_add_number(object, numbers[i].key, numbers[i].value);
    /* These two go as text, since a browser would round large integers. */
    char number[24];
    snprintf(number, sizeof number, "%" PRIu64, header->header.frame);
    json_add_text(object, "frame", number);
    json_add_text(object, "meta", header->header.meta);
    json_add_text(object, "type", encoding_name(&header->header.geometry.encoding));
}

char *view_draw(const struct view *view, const struct snapshot *snapshot, size_t *size) {
    json_object *root = must(json_object_new_object());
    json_add_count(root, "shot", snapshot->number);
    for (enum side side = 0; side < SIDES; side++) {
        if (!snapshot->planes[side].pixels)
            continue;
        json_object *object = json_add_object(root, side_names[side]);
        struct window window = window_of(view, snapshot, side);
        describe_side(&snapshot->planes[side], &window, object);
        describe_probe(view, &snapshot->planes[side], object);
        measures_describe(&snapshot->measures[side], object);
    }
    char *bytes = NULL;
    FILE *out = must(open_memstream(&bytes, size));
    fprintf(out, "%s\n", json_text(root));
    json_object_put(root);
    for (enum side side = 0; side < SIDES; side++)
        if (snapshot->planes[side].pixels)
            draw_window(&snapshot->planes[side], window_of(view, snapshot, side), out);
    fclose(out);
    return must(bytes);
}
