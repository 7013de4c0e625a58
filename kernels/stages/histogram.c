#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "kernels/parts/ordinals.h"
#include "kernels/parts/soft_double.h"

#define FILE_NAME "stages/histogram.cl"

enum { BINS, LOW, HIGH };
enum { SLICE_BINS = 4096, GROUP_SIZE = 256, BLOCKS_AT_ONCE = 4 };

struct bin_limits {
    double low, high;
};

struct histogram_measurement {
    struct bin_limits limits; /* only if one of them is automatic */
    uint32_t counts[];
};

static const struct value *check(const struct value *values, struct error *error) {
    if (!values[LOW].set || !values[HIGH].set || values[LOW].number <= values[HIGH].number)
        return NULL;
    error_set(error, "high=%.10g is under low=%.10g; swap them", values[HIGH].number,
              values[LOW].number);
    return &values[HIGH];
}

static bool is_automatic(const struct value *values) {
    return !values[LOW].set || !values[HIGH].set;
}

/* Equal limits move apart by a half each, as numpy's do. */
static struct bin_limits given_limits(const struct value *values) {
    double more = values[LOW].number == values[HIGH].number ? 0.5 : 0;
    return (struct bin_limits){values[LOW].number - more, values[HIGH].number + more};
}

/* The edges are those of numpy.linspace. For float pixels numpy then rounds them to floats. */
static double edge_of(struct bin_limits limits, int bins, int index, const struct type *type) {
    volatile double offset = index * ((limits.high - limits.low) / bins); /* rounded, not fused */
    double edge = index == bins ? limits.high : offset + limits.low;
    return type->real ? (float)edge : edge;
}

/* On the device */

/* See histogram.cl for the contents. The second source is the type of the pixels. */
static void fill_edges(const struct graph_buffer *buffer, void *data) {
    const struct type *type = buffer->sources[1];
    struct bin_limits limits = given_limits(buffer->values);
    int bins = buffer->values[BINS].whole;
    int64_t *edges = data;
    for (int i = 0; i <= bins; i++) {
        double edge = edge_of(limits, bins, i, type);
        edges[i] = ordinal_of(type, type->real ? edge
                                    : i < bins ? ceil(edge)
                                               : floor(edge)) +
                   (i == bins);
    }
    float terms[2] = {(float)limits.low,
                      (float)fmin(bins / (limits.high - limits.low), type_float.most)};
    memcpy(&edges[bins + 1], terms, sizeof terms);
}

static size_t add_edges(struct graph *graph, const struct value *values) {
    struct graph_buffer buffer = {BUFFER_SCRATCH, "edges", "long",
                                  (values[BINS].whole + (size_t)2) * sizeof(int64_t)};
    if (!is_automatic(values)) {
        buffer.kind = BUFFER_CONSTANT;
        buffer.fill = fill_edges;
        buffer.sources[1] = graph_type(graph);
        return graph_add_buffer(graph, &buffer);
    }
    size_t edges = graph_add_buffer(graph, &buffer), extremes = ordinals_add_extremes(graph);
    struct step *step =
        graph_add_global(graph, (struct snippet){FILE_NAME, "edges"}, GROUPS_ONE, READS_NO_PIXELS);
    step->parameters[0].whole = values[BINS].whole;
    step->parameters[1].whole = values[LOW].set;
    step->parameters[2].whole = values[HIGH].set;
    ordinals_include(step);
    soft_double_include(step);
    soft_double_add_parameter(step, "LOW", values[LOW].number);
    soft_double_add_parameter(step, "HIGH", values[HIGH].number);
    step_bind(step, edges);
    step_bind(step, extremes);
    return edges;
}

/* On a GPU a work-item reads BLOCKS_AT_ONCE blocks of four pixels, or more in a very large frame.
 */
static struct group_count count_groups(const struct step *step, const struct launch *launch,
                                       const struct target *target) {
    size_t blocks = divide_up(launch->width, 4) * launch->height;
    size_t wanted = divide_up(blocks, (size_t)GROUP_SIZE * BLOCKS_AT_ONCE * (target->cpu ? 16 : 1));
    return (struct group_count){MIN(wanted, (size_t)target->units * (target->cpu ? 2 : 8)),
                                divide_up(step->values[BINS].whole, SLICE_BINS)};
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    size_t bins = (size_t)values[BINS].whole, edges = add_edges(graph, values);
    /* Each slice also counts its finished work-groups. */
    size_t bytes = (bins + divide_up(bins, SLICE_BINS)) * sizeof(uint32_t);
    size_t totals =
        graph_add_buffer(graph, &(struct graph_buffer){BUFFER_ZEROED, "totals", "uint", bytes});
    struct step *step = graph_add_global(graph, (struct snippet){FILE_NAME, "count"}, 0,
                                         is_automatic(values) ? READS_PIXELS : READS_PIXELS_ALONE);
    step->global.count_groups = count_groups;
    step->global.group_size = GROUP_SIZE;
    step->parameters[0].whole = values[BINS].whole;
    step_define(step, "SLICE_BINS", "%d", SLICE_BINS);
    step_define(step, "BLOCKS_AT_ONCE", "(SERIAL ? 1 : %d)", BLOCKS_AT_ONCE);
    ordinals_include(step);
    step_include(step, (struct snippet){"parts/bit_mask.cl"});
    step_bind(step, edges);
    step_bind(step, totals);
    return true;
}

/* On the host */

static bool size(const struct table_context *context, struct table_size *table,
                 struct error *error) {
    (void)error;
    size_t bins = (size_t)context->values[BINS].whole;
    *table =
        (struct table_size){bins, sizeof(struct histogram_measurement) + bins * sizeof(uint32_t)};
    return true;
}

static uint64_t finish(const struct table_context *context, const void *measurement, void *rows) {
    const struct histogram_measurement *measured = measurement;
    int bins = context->values[BINS].whole;
    const struct type *type = type_of(context->pixel.sample);
    struct bin_limits limits =
        is_automatic(context->values) ? measured->limits : given_limits(context->values);
    double(*row)[3] = rows;
    for (int i = 0; i < bins; i++) {
        row[i][0] = i ? row[i - 1][1] : edge_of(limits, bins, 0, type);
        row[i][1] = edge_of(limits, bins, i + 1, type);
        row[i][2] = measured->counts[i];
    }
    return (uint64_t)bins;
}

const struct stage stage_histogram = {
    .name = "histogram",
    .help = "counts the pixels in bins of equal width",
    .options = {{"bins", "the number of bins", OPTION_INTEGER, "256", 1, 65536, .live = true},
                {"low", "where the first bin begins; auto is the least pixel", OPTION_NUMBER,
                 "auto", -1e38, 1e38, .live = true},
                {"high", "where the last bin ends; auto is the greatest pixel", OPTION_NUMBER,
                 "auto", -1e38, 1e38, .live = true}},
    .check = check,
    .add_steps = add_steps,
    .table = &(const struct table_kind){"low high count", SAMPLE_F64, size, finish},
};
