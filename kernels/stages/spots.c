#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "kernels/parts/accumulator.h"
#include "kernels/parts/bit_mask.h"
#include "kernels/parts/compaction.h"
#include "kernels/parts/level.h"
#include "kernels/parts/pixels.h"

#define FILE_NAME "stages/spots.cl"

enum { LEVEL, MIN_AREA, MAX_AREA, LIMIT };
enum { AREA_MAX = SIDE_MAX * SIDE_MAX, WORD_RUNS = 16 };

/* Float pixels are summed as integers of up to 24 + FRACTION_BITS bits. */
enum { FRACTION_BITS = 18 };

/* One blob, as two totals of accumulator.cl. The first is `magnitude`, the bits of the greatest
 * absolute float pixel. The second has four maxima, of which `peak` is a rank plus 2^31, and then
 * the signed sums of 1, x and y, and of the pixels p, p x and p y. */
SHARED_STRUCT(spot_record, {
    int top, magnitude;
    int inverted_left, right, bottom, peak;
    unsigned area[3], x[3], y[3], sum[3], weighted_x[3], weighted_y[3];
});

static const struct value *check(const struct value *values, struct error *error) {
    if (!values[MAX_AREA].set || values[MAX_AREA].whole >= values[MIN_AREA].whole)
        return NULL;
    error_set(error, "no blob can pass, because max_area is less than min_area; use at least %d",
              values[MIN_AREA].whole);
    return &values[MAX_AREA];
}

/* On the device */

struct spot_buffers {
    size_t mask, parents, labels;
};

static struct step *bind_runs(struct step *step, const struct spot_buffers *buffers) {
    step_bind(step, buffers->mask);
    step_bind(step, buffers->parents);
    step_bind(step, buffers->labels);
    step_define(step, "WORD_RUNS", "%d", WORD_RUNS);
    STEP_SHARE_STRUCT(step, spot_record);
    step_include(step, (struct snippet){"parts/union_find.cl"});
    step_include(step, (struct snippet){FILE_NAME, "shared"});
    return step;
}

static struct step *add_step(struct graph *graph, const char *section, enum pixel_reading reading,
                             const struct spot_buffers *buffers) {
    return bind_runs(bit_mask_add_step(graph, (struct snippet){FILE_NAME, section}, reading),
                     buffers);
}

/* Makes a step add an amount for each run to totals, the first of which is at the address `totals`.
 */
static void add_up_runs(struct step *step, const struct compaction *compaction, const char *totals,
                        struct total_layout layout) {
    compaction_include(step, compaction);
    accumulator_include(step, layout);
    step_define(step, "TOTALS", "%s", totals);
    step_include(step, (struct snippet){FILE_NAME, "runs"});
}

static bool selects_by_area(const struct value *values) {
    return values[MIN_AREA].whole > 1 || values[MAX_AREA].set;
}

static struct group_count count_area_groups(const struct step *step, const struct launch *launch,
                                            const struct target *target) {
    return selects_by_area(step->values) ? bit_mask_groups(launch->width, launch->height, target)
                                         : (struct group_count){0};
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    struct pixel_level level = level_add(graph, &values[LEVEL]);
    struct compaction compaction = {values[LIMIT].whole, sizeof(struct spot_record)};
    struct spot_buffers buffers;
    buffers.mask = bit_mask_add_buffer(graph, "mask", "uint", 1);
    buffers.parents = bit_mask_add_buffer(graph, "parents", "int", WORD_RUNS);
    buffers.labels = bit_mask_add_buffer(graph, "labels", "int", WORD_RUNS);

    level_bind(add_step(graph, "mask", READS_PIXELS, &buffers), &level);
    add_step(graph, "join", READS_NO_PIXELS, &buffers);
    struct step *step = add_step(graph, "areas", READS_NO_PIXELS, &buffers);
    add_up_runs(step, &compaction, "BUFFER(labels)", (struct total_layout){0, 1, 1});
    step->global.count_groups = count_area_groups;

    step = compaction_add_choice(graph, &compaction, (struct snippet){FILE_NAME, "choose"},
                                 READS_NO_PIXELS);
    bind_runs(step, &buffers);
    /* Where the areas are not counted, they are all 0. */
    step->parameters[0].whole = selects_by_area(values) ? values[MIN_AREA].whole : 0;
    step->parameters[1].whole = values[MAX_AREA].set ? values[MAX_AREA].whole : AREA_MAX;
    step = compaction_add_writing(graph, &compaction, (struct snippet){FILE_NAME, "number"},
                                  READS_NO_PIXELS);
    bind_runs(step, &buffers);

    if (level.type->real)
        add_up_runs(add_step(graph, "magnitudes", READS_PIXELS, &buffers), &compaction,
                    "&SPOT(0)->magnitude", (struct total_layout){1, 0, 0});
    step = add_step(graph, "sums", READS_PIXELS, &buffers);
    add_up_runs(step, &compaction, "&SPOT(0)->inverted_left", (struct total_layout){4, 6, 3});
    level_bind(step, &level);
    pixels_include(step);
    step_define(step, "FRACTION_BITS", "%d", FRACTION_BITS);
    return true;
}

/* On the host */

static bool size(const struct table_context *context, struct table_size *table,
                 struct error *error) {
    (void)error;
    size_t most = divide_up(context->extent.width, 2) * divide_up(context->extent.height, 2);
    *table = compaction_size(context->values[LIMIT].whole, most, sizeof(struct spot_record));
    return true;
}

static __int128 join_words(const unsigned words[3]) {
    return (int)words[2] * ((__int128)1 << 64) + ((uint64_t)words[1] << 32 | words[0]);
}

/* The level in the units of a blob's sums, as the nearest whole number and the remainder. */
struct split_level {
    int64_t whole;
    double rest;
};

static struct split_level split(double level) {
    int64_t whole = llrint(MAX(level, -0x1p48));
    return (struct split_level){whole, level - (double)whole};
}

/* The sum of (p - level) u, from those of p u and of u. The subtraction that cancels is exact. */
static double above_level(__int128 weighted, int64_t plain, struct split_level level) {
    __int128 whole = weighted - (__int128)level.whole * plain;
    return (whole == (int64_t)whole ? (double)(int64_t)whole : (double)whole) -
           level.rest * (double)plain;
}

static void make_row(const struct table_context *context, const struct type *type,
                     const struct spot_record *spot, double *row) {
    double unit = type->real ? ldexp(1, MAX(spot->magnitude >> 23, 1) - 150 - FRACTION_BITS) : 1;
    double peak = value_of_rank(type, spot->peak ^ INT32_MIN);
    struct split_level level = split(context->level / unit);
    __int128 sum = join_words(spot->sum);
    double weight = isinf(peak) ? NAN : above_level(sum, spot->area[0], level);
    struct point centre = table_position(
        context,
        (struct point){
            above_level(join_words(spot->weighted_x), (int64_t)join_words(spot->x), level) / weight,
            above_level(join_words(spot->weighted_y), (int64_t)join_words(spot->y), level) /
                weight});

    /* The box goes from the outer side of one pixel to that of another, and may be mirrored. */
    struct point from =
        table_position(context, (struct point){~spot->inverted_left - 0.5, spot->top - 0.5});
    struct point to =
        table_position(context, (struct point){spot->right + 0.5, spot->bottom + 0.5});
    double half = context->pixel_size / 2;
    double cells[] = {centre.x,
                      centre.y,
                      spot->area[0],
                      isinf(peak) ? peak : above_level(sum, 0, level) * unit,
                      peak,
                      MIN(from.x, to.x) + half,
                      MIN(from.y, to.y) + half,
                      fabs(to.x - from.x),
                      fabs(to.y - from.y)};
    memcpy(row, cells, sizeof cells);
}

static uint64_t finish(const struct table_context *context, const void *measurement, void *rows) {
    enum { COLUMNS = 9 };
    struct compacted spots = compaction_read(measurement, context->values[LIMIT].whole);
    const struct type *type = type_of(context->pixel.sample);
    for (size_t i = 0; i < spots.count; i++)
        make_row(context, type, (const struct spot_record *)spots.records + i,
                 (double *)rows + i * COLUMNS);
    return spots.total;
}

const struct stage stage_spots = {
    .name = "spots",
    .help = "finds the blobs of connected pixels above a level, and measures each",
    .options = {LEVEL_OPTION("level", "a blob is made of pixels above this", "5sigma"),
                {"min_area", "leaves out blobs of fewer pixels", OPTION_INTEGER, "1", 1, AREA_MAX,
                 .live = true},
                {"max_area", "leaves out blobs of more pixels; auto leaves out none",
                 OPTION_INTEGER, "auto", 1, AREA_MAX, .live = true},
                LIMIT_OPTION("4096", 1 << 20),
                PIXEL_SIZE_OPTION},
    .check = check,
    .add_steps = add_steps,
    .table = &(const struct table_kind){"x y area sum peak left top width height", SAMPLE_F64, size,
                                        finish},
};
