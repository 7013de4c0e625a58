#include "kernels/parts/sums.h"

enum { AXIS, MODE };
enum { X, Y };
enum { MEAN, SUM };

static const char *const axes[] = {"x", "y", NULL};
static const char *const modes[] = {"mean", "sum", NULL};

/* A line is a column or a row of the image that the stage sees. */
SHARED_STRUCT(line_record, {
    Sum sum;
    long count;
});

/* How many lines a work-group measures. A CPU reads long pieces of a row best. */
enum { GPU_LINES = 16, CPU_LINES_STEP = 64, CPU_LINES_MAX = 2048, GROUP_SIZE = 512 };

struct lines {
    int count;
    bool are_columns;
    bool reversed; /* their positions in the original frame fall */
};

static double coordinate(const struct value *values, struct point point) {
    return values[AXIS].whole == X ? point.x : point.y;
}

static struct lines lines_of(const struct value *values, const struct extent *extent) {
    double across = coordinate(values, extent->mapping.across);
    double down = coordinate(values, extent->mapping.down);
    return (struct lines){across != 0 ? extent->width : extent->height, across != 0,
                          across + down < 0};
}

/* On the device */

static void share_lines(const struct step *step, const struct extent *extent,
                        const struct target *target, union parameter *parameters) {
    struct lines lines = lines_of(step->values, extent);
    size_t share = GPU_LINES;
    if (target->cpu) {
        size_t rounds = divide_up(lines.count, (size_t)target->units * CPU_LINES_MAX);
        share = round_up(divide_up(lines.count, rounds * target->units), CPU_LINES_STEP);
    }
    parameters[0].whole = (int)divide_up(lines.count, share);
    parameters[1].whole = (int)share;
    parameters[2].whole = lines.are_columns;
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)values, (void)error;
    struct step *step = graph_add_global(graph, (struct snippet){"stages/profile.cl", "lines"},
                                         GROUPS_BY_PARAMETER, READS_PIXELS_ALONE);
    step->global.group_size = GROUP_SIZE;
    step->adapt = share_lines;
    step_define(step, "GROUP_LINES", "(SERIAL ? %d : %d)", CPU_LINES_MAX, GPU_LINES);
    sums_include(step, step->type->real);
    STEP_SHARE_STRUCT(step, line_record);
    return true;
}

/* On the host */

static bool size(const struct table_context *context, struct table_size *table,
                 struct error *error) {
    (void)error;
    size_t count = (size_t)lines_of(context->values, &context->extent).count;
    *table = (struct table_size){count, count * sizeof(struct line_record)};
    return true;
}

static uint64_t finish(const struct table_context *context, const void *measurement, void *rows) {
    const struct line_record *records = measurement;
    struct lines lines = lines_of(context->values, &context->extent);
    bool real = type_of(context->pixel.sample)->real, mean = context->values[MODE].whole == MEAN;
    double spacing = mapping_scale(&context->extent.mapping);
    double first = lines.reversed ? lines.count - 1 : 0, *cell = rows;
    double start = coordinate(context->values, mapping_to_original(&context->extent.mapping,
                                                                   (struct point){first, first}));
    for (int i = 0; i < lines.count; i++) {
        const struct line_record *line = &records[lines.reversed ? lines.count - 1 - i : i];
        *cell++ = (start + i * spacing) * context->pixel_size;
        *cell++ = sum_value(line->sum, real) / (mean ? (double)line->count : 1);
    }
    return (uint64_t)lines.count;
}

const struct stage stage_profile = {
    .name = "profile",
    .help = "measures the mean or the sum of each column or of each row",
    .options = {{"axis", "x gives a value for each column, and y for each row", OPTION_WORD, "x",
                 .words = axes, .live = true},
                {"mode", "how the pixels of a column or row are combined", OPTION_WORD, "mean",
                 .words = modes, .live = true},
                PIXEL_SIZE_OPTION},
    .add_steps = add_steps,
    .table = &(const struct table_kind){"position value", SAMPLE_F64, size, finish},
};
