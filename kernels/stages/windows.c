#include <stdlib.h>
#include <sys/param.h>

#include "kernels/parts/level.h"
#include "kernels/parts/pixels.h"
#include "kernels/parts/sums.h"
#include "kernels/parts/window_set.h"

enum { ABOVE = WINDOW_SET_OPTION_COUNT };

/* A work-group measures one piece: a small window, or a part of a large one. The pieces of a window
 * follow each other. */
SHARED_STRUCT(window_piece, { int left, top, width, height, is_last; });

/* What it finds. Positions count from the piece's corner. `weight` is a pixel's excess over the
 * level's base, and `above` is 1 where that is positive. The keys are ranks, the least inverted. */
SHARED_STRUCT(piece_record, {
    Sum sum, weight, weight_x, weight_y;
    Sum count; /* for floats the pixels that are not NaN, and for integers those above */
    Sum above_x, above_y;
    long least_key, greatest_key;
});

/* The pixels of a piece. In a larger one, the moments of 32-bit pixels could exceed 64 bits. A GPU
 * gets smaller ones where it would otherwise have fewer than GPU_PIECES. */
enum { PIECE_PIXELS_MAX = 32768, PIECE_PIXELS_MIN = 4096, GPU_PIECES = 2048 };

/* The rows that a work-item adds up in narrow sums. */
enum { CPU_RUN = 16, GPU_RUN = 4, GROUP_SIZE = 64 };

/* Pieces */

/* Returns the number of pieces, and writes them unless `pieces` is NULL. They are as wide as they
 * can be while they have a whole run of rows. */
static size_t cut_window(struct window window, int pixels, int run, struct window_piece *pieces) {
    int width = window.right - window.left, height = window.bottom - window.top;
    int across = (int)divide_up(width, pixels / MIN(height, run));
    int piece_width = (int)divide_up(width, across), piece_height = pixels / piece_width;
    if (piece_height < height)
        piece_height -= piece_height % run;
    size_t count = 0;
    for (int y = window.top; y < window.bottom; y += piece_height)
        for (int x = window.left; x < window.right; x += piece_width, count++)
            if (pieces)
                pieces[count] = (struct window_piece){x, y, MIN(piece_width, window.right - x),
                                                      MIN(piece_height, window.bottom - y)};
    if (pieces)
        pieces[count - 1].is_last = true;
    return count;
}

/* The same for all windows. */
static size_t cut_windows(const struct value *values, const struct extent *extent,
                          const struct target *target, struct window_piece *pieces) {
    size_t pixels = target->cpu ? PIECE_PIXELS_MAX : window_set_area(values, extent) / GPU_PIECES;
    pixels = MIN(MAX(pixels, PIECE_PIXELS_MIN), PIECE_PIXELS_MAX);
    size_t count = 0;
    for (size_t i = 0; i < window_set_count(values); i++)
        count += cut_window(window_set_seen(values, i, extent), (int)pixels,
                            target->cpu ? CPU_RUN : GPU_RUN, pieces ? pieces + count : NULL);
    return count;
}

/* On the device */

static bool check_frame(const struct step *step, struct extent *extent, struct error *error) {
    return window_set_fits(step->values, extent, error);
}

static struct work_layout lay_out_pieces(const struct graph_buffer *buffer,
                                         const struct extent *extent, const struct target *target) {
    size_t bytes = cut_windows(buffer->values, extent, target, NULL) * sizeof(struct window_piece);
    struct work_layout layout = {must(malloc(bytes)), bytes};
    cut_windows(buffer->values, extent, target, layout.data);
    return layout;
}

static void count_pieces(const struct step *step, const struct extent *extent,
                         const struct target *target, union parameter *parameters) {
    parameters[0].whole = (int)cut_windows(step->values, extent, target, NULL);
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    struct pixel_level level = level_add(graph, &values[ABOVE]);
    struct step *step = graph_add_global(
        graph, (struct snippet){"stages/windows.cl", "pieces"}, GROUPS_BY_PARAMETER,
        level.buffer == NO_BUFFER ? READS_PIXELS_ALONE : READS_PIXELS);
    step->global.group_size = GROUP_SIZE;
    step->resize = check_frame;
    step->adapt = count_pieces;
    struct graph_buffer pieces = {BUFFER_LAYOUT, "pieces", "int", .lay_out = lay_out_pieces};
    step_bind(step, graph_add_buffer(graph, &pieces));
    step_define(step, "RUN", "(SERIAL ? %d : %d)", CPU_RUN, GPU_RUN);
    level_bind(step, &level);
    sums_include(step, step->type->real);
    pixels_include(step);
    STEP_SHARE_STRUCT(step, window_piece);
    STEP_SHARE_STRUCT(step, piece_record);
    return true;
}

/* On the host */

static bool size(const struct table_context *context, struct table_size *table,
                 struct error *error) {
    (void)error;
    size_t pieces = context->layout.bytes / sizeof(struct window_piece);
    *table = (struct table_size){window_set_count(context->values),
                                 pieces * sizeof(struct piece_record)};
    return true;
}

struct window_totals {
    int64_t whole_sum, least_key, greatest_key;
    double real_sum, count, weight, weight_x, weight_y;
};

/* The sum of integer weights that are each `excess` too large, where `count` is the same sum with
 * weights of 1. In this form no terms cancel, so a double holds it to its last digits. */
static double less_excess(Sum weights, Sum count, double excess) {
    return (double)(weights.whole - count.whole) + (1 - excess) * (double)count.whole;
}

static void add_piece(struct window_totals *totals, const struct window_piece *piece,
                      const struct piece_record *record, bool real, double excess) {
    double weight = 0, x = 0, y = 0;
    if (real) {
        totals->count += sum_value(record->count, true);
        totals->real_sum += sum_value(record->sum, true);
        weight = sum_value(record->weight, true);
        x = sum_value(record->weight_x, true);
        y = sum_value(record->weight_y, true);
    } else {
        totals->count += piece->width * piece->height;
        totals->whole_sum += record->sum.whole;
        weight = less_excess(record->weight, record->count, excess);
        x = less_excess(record->weight_x, record->above_x, excess);
        y = less_excess(record->weight_y, record->above_y, excess);
    }
    totals->weight += weight;
    totals->weight_x += x + weight * piece->left;
    totals->weight_y += y + weight * piece->top;
    totals->least_key = MAX(totals->least_key, record->least_key);
    totals->greatest_key = MAX(totals->greatest_key, record->greatest_key);
}

static uint64_t finish(const struct table_context *context, const void *measurement, void *rows) {
    const struct type *type = type_of(context->pixel.sample);
    const struct window_piece *piece = context->layout.data;
    const struct piece_record *record = measurement;
    size_t count = window_set_count(context->values);
    double excess = level_excess(type, context->level), *cell = rows;
    for (size_t i = 0; i < count; i++) {
        struct window_totals totals = {.least_key = INT64_MIN, .greatest_key = INT64_MIN};
        do
            add_piece(&totals, piece, record++, type->real, excess);
        while (!piece++->is_last);
        double sum = (double)totals.whole_sum + totals.real_sum;
        struct point centre =
            table_position(context, (struct point){totals.weight_x / totals.weight,
                                                   totals.weight_y / totals.weight});
        *cell++ = sum;
        *cell++ = sum / totals.count;
        *cell++ = totals.count > 0 ? value_of_rank(type, (int32_t)~totals.least_key) : NAN;
        *cell++ = totals.count > 0 ? value_of_rank(type, (int32_t)totals.greatest_key) : NAN;
        *cell++ = centre.x;
        *cell++ = centre.y;
    }
    return count;
}

const struct stage stage_windows = {
    .name = "windows",
    .help = "measures the sum, mean, extremes and centroid in each of up to 10,000 rectangles",
    .options = {WINDOW_SET_OPTIONS,
                LEVEL_OPTION("above", "the centroid weighs each pixel by its excess over this",
                             "0"),
                PIXEL_SIZE_OPTION},
    .check = window_set_check,
    .add_steps = add_steps,
    .table = &(const struct table_kind){"sum mean min max x y", SAMPLE_F64, size, finish},
};
