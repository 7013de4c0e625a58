#include "client/web/view.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/clock.h"

enum { SHOWN_SIDE_MAX = 2048, TABLE_ROWS_SHOWN = 5, POINTS_MAX = 10000 };

/* A view in the pixels of one side. It begins on a multiple of the step, so that the picture does
 * not flicker while the user pans. */
struct view_region {
    int x, y, width, height, step;
    double black, white;
    int boost; /* multiplies the brightness */
};

static int binning_of(const struct result_copy *copy) {
    return MAX(copy->header.annotations.binning, 1);
}

static double to_result_x(const struct result_copy *copy, double x) {
    return (x - copy->header.annotations.origin_x) / binning_of(copy);
}

static double to_result_y(const struct result_copy *copy, double y) {
    return (y - copy->header.annotations.origin_y) / binning_of(copy);
}

static int clamp_to(double value, int max) {
    return (int)fmin(fmax(value, 0), max);
}

static struct view_region region_of(const struct view *view, const struct snapshot *snapshot,
                                    enum side side) {
    const struct result_copy *copy = &snapshot->copies[side];
    int left = clamp_to(to_result_x(copy, view->x), copy->width),
        top = clamp_to(to_result_y(copy, view->y), copy->height);
    int right = MAX(left, clamp_to(ceil(to_result_x(copy, view->x + view->width)), copy->width));
    int bottom = MAX(top, clamp_to(ceil(to_result_y(copy, view->y + view->height)), copy->height));
    int step = MAX(clamp_to(view->step / binning_of(copy), SIDE_MAX),
                   MAX(right - left, bottom - top) / (SHOWN_SIDE_MAX + 1) + 1);
    const struct measurements *measurements = &snapshot->measurements[side];
    /* Thin lines on black would fade when the picture is reduced. */
    bool sparse = side == SIDE_RESULT && measurements->mean - measurements->black <
                                             (measurements->white - measurements->black) / 16;
    left -= left % step;
    top -= top % step;
    return (struct view_region){left,
                                top,
                                MIN((int)round_up(right - left, step), copy->width - left),
                                MIN((int)round_up(bottom - top, step), copy->height - top),
                                step,
                                isnan(view->black[side]) ? measurements->black : view->black[side],
                                isnan(view->white[side]) ? measurements->white : view->white[side],
                                sparse ? MIN(step, 4) : 1};
}

/* Sums each column over `rows` rows. */
static void add_rows(const struct result_copy *copy, const struct view_region *region, int y,
                     int rows, float *restrict sums, float *restrict row) {
    int length = region->width * copy->channels;
    result_copy_read(copy, region->x, y, region->width, sums);
    for (int below = 1; below < rows; below++) {
        result_copy_read(copy, region->x, y + below, region->width, row);
        for (int i = 0; i < length; i++)
            sums[i] += row[i];
    }
}

/* Each pixel shown is the mean of its square, because picking one pixel would break thin edges. */
static void draw_region(const struct result_copy *copy, struct view_region region, FILE *out) {
    int channels = copy->channels, step = region.step;
    size_t length = (size_t)region.width * channels;
    float *sums = must(calloc(2 * length + 1, sizeof *sums));
    uint8_t *bytes = must(malloc(length + 1));
    float black = (float)region.black,
          gain = (float)(255 * region.boost / (region.white - region.black));
    for (int y = 0; y < region.height; y += step) {
        int rows = MIN(step, region.height - y);
        add_rows(copy, &region, region.y + y, rows, sums, sums + length);
        float *means = sums + length, *mean = means;
        for (int x = 0; x < region.width; x += step) {
            int columns = MIN(step, region.width - x);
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

/* The values are sent as text, because JSON has no NaN. */
static void describe_probe(const struct view *view, const struct result_copy *copy,
                           json_object *object) {
    double x = to_result_x(copy, view->probe_x), y = to_result_y(copy, view->probe_y);
    if (!(x >= 0 && x < copy->width && y >= 0 && y < copy->height))
        return;
    json_object *values = json_add_list(object, "probe");
    for (int channel = 0; channel < copy->channels; channel++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", isinf(result_copy_type_max(copy)) ? 7 : 10,
                 result_copy_value(copy, (int)x, (int)y, channel));
        json_object_array_add(values, must(json_object_new_string(text)));
    }
}

static void describe_side(const struct result_copy *copy, const struct view_region *region,
                          json_object *object) {
    const struct result_header *header = &copy->header;
    const struct {
        const char *key;
        double value;
    } numbers[] = {
        {"width", copy->width},
        {"height", copy->height},
        {"channels", copy->channels},
        {"origin_x", header->annotations.origin_x},
        {"origin_y", header->annotations.origin_y},
        {"binning", binning_of(copy)},
        {"x", region->x},
        {"y", region->y},
        {"step", region->step},
        {"columns", (double)divide_up(region->width, region->step)},
        {"rows", (double)divide_up(region->height, region->step)},
        {"black", region->black},
        {"white", region->white},
        {"revision", (double)header->revision},
        {"age_ms", (double)(int64_t)(clock_unix_ns() - header->received_ns) / NS_PER_MS},
    };
    for (size_t i = 0; i < COUNT(numbers); i++)
        json_add_number(object, numbers[i].key, numbers[i].value);
    /* These two are sent as text, because a browser would round large integers. */
    char number[24];
    snprintf(number, sizeof number, "%" PRIu64, header->header.frame);
    json_add_text(object, "frame", number);
    json_add_text(object, "meta", header->header.meta);
    json_add_text(object, "type", encoding_name(&header->header.geometry.encoding));
}

/* Lists the table's positions that are inside the view, as x, y, x, y, ... in pixels. */
static void describe_points(const struct view *view, const struct result_copy *table,
                            json_object *points) {
    const struct geometry *geometry = &table->header.header.geometry;
    int x_column = columns_find(table->header.annotations.columns, "x"),
        y_column = columns_find(table->header.annotations.columns, "y");
    for (int row = 0, count = 0;
         x_column >= 0 && y_column >= 0 && row < geometry->height && count < POINTS_MAX; row++) {
        double x = table_cell(geometry, table->pixels, row, x_column) / table->pixel_size,
               y = table_cell(geometry, table->pixels, row, y_column) / table->pixel_size;
        if (!(x >= view->x - 1 && x < view->x + view->width && y >= view->y - 1 &&
              y < view->y + view->height))
            continue;
        json_object_array_add(points, must(json_object_new_double(x)));
        json_object_array_add(points, must(json_object_new_double(y)));
        count++;
    }
}

/* The cells are sent as text, because JSON has no NaN. */
static void describe_table(const struct view *view, const struct result_copy *table,
                           json_object *object) {
    const struct geometry *geometry = &table->header.header.geometry;
    const struct annotations *annotations = &table->header.annotations;
    json_add_count(object, "rows", (uint64_t)geometry->height);
    json_add_count(object, "truncated", annotations->truncated);
    json_add_text(object, "unit", annotations->unit);
    struct column_names columns;
    columns_split(annotations->columns, &columns);
    json_object *values = json_add_object(object, "columns");
    for (int column = 0; column < columns.count; column++) {
        json_object *cells = json_add_list(values, columns.names[column]);
        for (int row = 0; row < MIN(geometry->height, TABLE_ROWS_SHOWN); row++) {
            char text[32] = "NaN";
            double value = table_cell(geometry, table->pixels, row, column);
            if (!isnan(value))
                snprintf(text, sizeof text, value == trunc(value) ? "%.15g" : "%.7g", value);
            json_object_array_add(cells, must(json_object_new_string(text)));
        }
    }
    describe_points(view, table, json_add_list(object, "points"));
}

char *view_draw(const struct view *view, const struct snapshot *snapshot, size_t *size) {
    json_object *root = must(json_object_new_object());
    json_add_count(root, "shot", snapshot->number);
    for (enum side side = 0; side < SIDES; side++) {
        if (!result_copy_is_image(&snapshot->copies[side]))
            continue;
        json_object *object = json_add_object(root, side_names[side]);
        struct view_region region = region_of(view, snapshot, side);
        describe_side(&snapshot->copies[side], &region, object);
        describe_probe(view, &snapshot->copies[side], object);
        measurements_describe(&snapshot->measurements[side], object);
    }
    if (is_table(&snapshot->copies[SIDE_RESULT].header.annotations))
        describe_table(view, &snapshot->copies[SIDE_RESULT], json_add_object(root, "table"));
    char *bytes = NULL;
    FILE *out = must(open_memstream(&bytes, size));
    fprintf(out, "%s\n", json_text(root));
    json_object_put(root);
    for (enum side side = 0; side < SIDES; side++)
        if (result_copy_is_image(&snapshot->copies[side]))
            draw_region(&snapshot->copies[side], region_of(view, snapshot, side), out);
    fclose(out);
    return must(bytes);
}
