#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "kernels/parts/level.h"
#include "kernels/parts/pixels.h"
#include "kernels/parts/sums.h"

enum { ABOVE };

/* What one work-group finds in its tile. Positions count from the tile's corner. `weight` is a
 * pixel's excess over the level's base, and `above` is 1 where that is positive. The squares of
 * 32-bit integers are summed in two halves. See stats.cl for the keys.
 *
 * The kernel begins at the first field that it needs, and leaves those before it unwritten. */
SHARED_STRUCT(stats_record, {
    Moments above_x, above_y; /* for integers, if the level may have a fraction */
    Sum upper_squares;        /* for 32-bit integers */
    Sum count;                /* for floats */
    Sum saturated, sum, squares;
    Moments weight_x, weight_y;
    long least_key, greatest_key;
});

struct tiling {
    int width, height; /* of a tile */
    struct group_count count;
};

/* A tile is made of whole blocks of stats.cl. In a larger one, the second moments of 32-bit pixels
 * could exceed 64 bits. */
static struct tiling tiling_of(int width, int height, const struct target *target) {
    struct tiling tiling = {target->cpu ? 256 : 128, target->cpu ? 120 : 48};
    tiling.count =
        (struct group_count){divide_up(width, tiling.width), divide_up(height, tiling.height)};
    return tiling;
}

static double saturation_of(const struct pixel *pixel) {
    return pixel->depth ? (1 << pixel->depth) - 1 : type_of(pixel->sample)->most;
}

/* On the device */

static struct group_count count_groups(const struct step *step, const struct launch *launch,
                                       const struct target *target) {
    (void)step;
    return tiling_of(launch->width, launch->height, target).count;
}

static void set_tile_size(const struct step *step, const struct extent *extent,
                          const struct target *target, union parameter *parameters) {
    (void)step;
    struct tiling tiling = tiling_of(extent->width, extent->height, target);
    parameters[0].whole = tiling.width;
    parameters[1].whole = tiling.height;
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    struct pixel_level level = level_add(graph, &values[ABOVE]);
    struct step *step =
        graph_add_global(graph, (struct snippet){"stages/stats.cl", "tiles"}, 0,
                         level.buffer == NO_BUFFER ? READS_PIXELS_ALONE : READS_PIXELS);
    step->global.count_groups = count_groups;
    step->global.group_size = 128;
    step_define(step, "FRACTIONAL_LEVEL", "%d",
                !step->type->real &&
                    (level.buffer != NO_BUFFER ||
                     level_base(step->type, values[ABOVE].number) != values[ABOVE].number));
    step->adapt = set_tile_size;
    step->parameters[2] = parameter_of(step->type, saturation_of(&graph->pixel));
    level_bind(step, &level);
    sums_include(step, step->type->real);
    pixels_include(step);
    STEP_SHARE_STRUCT(step, stats_record);
    return true;
}

/* On the host */

static bool size(const struct table_context *context, struct table_size *table,
                 struct error *error) {
    (void)error;
    struct group_count tiles =
        tiling_of(context->extent.width, context->extent.height, context->target).count;
    *table = (struct table_size){1, tiles.x * tiles.y * sizeof(struct stats_record)};
    return true;
}

struct stats_totals {
    double count, saturated;
    __int128 whole_sum, whole_squares;
    long double real_sum, real_squares;
    struct moment_totals weight_x, weight_y, above_x, above_y;
    int64_t least_key, greatest_key;
};

static void add_tile(struct stats_totals *totals, const struct stats_record *tile,
                     const struct type *type, bool has_excess, int left, int top) {
    totals->saturated += sum_value(tile->saturated, type->real);
    totals->least_key = MAX(totals->least_key, tile->least_key);
    totals->greatest_key = MAX(totals->greatest_key, tile->greatest_key);
    moment_totals_add(&totals->weight_x, &tile->weight_x, type->real, left);
    moment_totals_add(&totals->weight_y, &tile->weight_y, type->real, top);
    if (type->real) {
        totals->count += sum_value(tile->count, true);
        totals->real_sum += sum_value(tile->sum, true);
        totals->real_squares += sum_value(tile->squares, true);
        return;
    }
    totals->whole_sum += tile->sum.whole;
    totals->whole_squares += tile->squares.whole;
    if (type->size == 4)
        totals->whole_squares += (__int128)tile->upper_squares.whole << 32;
    if (has_excess) {
        moment_totals_add(&totals->above_x, &tile->above_x, false, left);
        moment_totals_add(&totals->above_y, &tile->above_y, false, top);
    }
}

static struct stats_totals add_tiles(const struct table_context *context,
                                     const struct stats_record *tiles) {
    const struct type *type = type_of(context->pixel.sample);
    bool has_excess = level_excess(type, context->level) != 0;
    struct tiling tiling =
        tiling_of(context->extent.width, context->extent.height, context->target);
    struct stats_totals totals = {.least_key = INT64_MIN, .greatest_key = INT64_MIN};
    totals.count = type->real ? 0 : (double)context->extent.width * context->extent.height;
    for (int y = 0; y < (int)tiling.count.y; y++)
        for (int x = 0; x < (int)tiling.count.x; x++)
            add_tile(&totals, tiles++, type, has_excess, x * tiling.width, y * tiling.height);
    return totals;
}

static uint64_t finish(const struct table_context *context, const void *measurement, void *rows) {
    const struct type *type = type_of(context->pixel.sample);
    struct stats_totals totals = add_tiles(context, measurement);
    double count = totals.count, sum = (double)((long double)totals.whole_sum + totals.real_sum);
    double least = NAN, greatest = NAN;
    struct point peak = {NAN, NAN};
    if (count > 0) {
        uint32_t place = ~(uint32_t)totals.greatest_key;
        least = value_of_rank(type, (int32_t)~totals.least_key);
        greatest = value_of_rank(type, (int32_t)(totals.greatest_key >> 32));
        peak = table_position(context, (struct point){place & UINT16_MAX, place >> 16});
    }
    long double scatter =
        (long double)((int64_t)count * totals.whole_squares - totals.whole_sum * totals.whole_sum) +
        (count * totals.real_squares - totals.real_sum * totals.real_sum);
    double sigma = greatest - least == 0 || scatter < 0 ? 0 : (double)sqrtl(scatter) / count;

    double excess = level_excess(type, context->level);
    struct distribution x = moment_totals_distribution(&totals.weight_x, &totals.above_x, excess);
    struct distribution y = moment_totals_distribution(&totals.weight_y, &totals.above_y, excess);
    struct point centre = table_position(context, (struct point){x.mean, y.mean});
    struct point widths = table_vector(context, (struct point){x.sigma, y.sigma});
    double row[] = {count,         sum,    sum / count,      sigma,    least,    greatest,
                    peak.x,        peak.y, totals.saturated, centre.x, centre.y, fabs(widths.x),
                    fabs(widths.y)};
    memcpy(rows, row, sizeof row);
    return 1;
}

const struct stage stage_stats = {
    .name = "stats",
    .help = "measures the sum, mean, extremes, centroid and widths of the whole frame",
    .options = {LEVEL_OPTION("above",
                             "the centroid and widths weigh each pixel by its excess over this",
                             "0"),
                PIXEL_SIZE_OPTION},
    .add_steps = add_steps,
    .table =
        &(const struct table_kind){
            "count sum mean sigma min max max_x max_y saturated x y sigma_x sigma_y", SAMPLE_F64,
            size, finish},
};
