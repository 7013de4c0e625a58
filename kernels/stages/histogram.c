/* For 8- and 16-bit pixels, every value is counted, and the counts are then added up into bins. For
 * wider pixels the edges come first, and each pixel's key is its bin. */
#include "kernels/parts/histogram.h"

#define FILE_NAME "stages/histogram.cl"

enum { BINS, LOW, HIGH };

/* The outer edges, and after them a count for each bin. */
struct histogram_measurement {
    double low, high;
    uint32_t counts[];
};

static const struct value *check(const struct value *values, struct error *error) {
    if (!values[LOW].set || !values[HIGH].set || values[LOW].number <= values[HIGH].number)
        return NULL;
    error_set(error, "high=%.10g is under low=%.10g; swap them", values[HIGH].number,
              values[LOW].number);
    return &values[HIGH];
}

/* On the device */

static void bind_limits(struct step *step, const struct value *values) {
    step->parameters[1].whole = values[BINS].whole;
    step->parameters[2].whole = values[LOW].set;
    step->parameters[3].whole = values[HIGH].set;
    step_add_double(step, "LOW", values[LOW].number);
    step_add_double(step, "HIGH", values[HIGH].number);
    step_include(step, (struct snippet){FILE_NAME, "limits"});
}

static void add_narrow(struct graph *graph, const struct value *values) {
    size_t histogram = histogram_add_buffer(graph);
    histogram_add_count(graph, histogram, (struct snippet){0}, READS_PIXELS_ALONE);
    bind_limits(histogram_add_reader(graph, histogram, (struct snippet){FILE_NAME, "add up"}),
                values);
}

static void add_wide(struct graph *graph, const struct value *values) {
    bool automatic = !values[LOW].set || !values[HIGH].set;
    size_t extremes = automatic ? histogram_add_extremes(graph) : NO_BUFFER;
    size_t edges = graph_add_buffer(
        graph, &(struct graph_buffer){BUFFER_SCRATCH, "edges", "long",
                                      (values[BINS].whole + (size_t)2) * sizeof(int64_t)});
    struct step *step =
        graph_add_global(graph, (struct snippet){FILE_NAME, "edges"}, GROUPS_ONE, READS_NO_PIXELS);
    histogram_include_numbers(step);
    bind_limits(step, values);
    step_bind(step, edges);
    step_define(step, "HAS_EXTREMES", "%d", automatic);
    if (automatic)
        step_bind(step, extremes);

    size_t histogram = histogram_add_buffer(graph);
    step =
        histogram_add_count(graph, histogram, (struct snippet){FILE_NAME, "bin key"}, READS_PIXELS);
    step->parameters[1].whole = values[BINS].whole;
    step_bind(step, edges);
    step = histogram_add_reader(graph, histogram, (struct snippet){FILE_NAME, "copy"});
    step->parameters[1].whole = values[BINS].whole;
}

static bool lower(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    (histogram_holds(graph_type(graph)) ? add_narrow : add_wide)(graph, values);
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

/* As edge_of in histogram.cl. */
static double edge_of(const struct table_context *context,
                      const struct histogram_measurement *measured, int index) {
    int bins = context->values[BINS].whole;
    volatile double offset = index * ((measured->high - measured->low) / bins); /* not fused */
    double edge = index == bins ? measured->high : offset + measured->low;
    return context->pixel.sample == SAMPLE_F32 ? (float)edge : edge;
}

static uint64_t finish(const struct table_context *context, const void *measurement, void *rows) {
    const struct histogram_measurement *measured = measurement;
    int bins = context->values[BINS].whole;
    double(*row)[3] = rows;
    for (int i = 0; i < bins; i++) {
        row[i][0] = i ? row[i - 1][1] : edge_of(context, measured, 0);
        row[i][1] = edge_of(context, measured, i + 1);
        row[i][2] = measured->counts[i];
    }
    return (uint64_t)bins;
}

const struct stage stage_histogram = {
    .name = "histogram",
    .help = "counts the pixels in bins of equal width",
    .options = {{"bins", "the number of bins", OPTION_INTEGER, "256", 1, HISTOGRAM_KEYS,
                 .live = true},
                {"low", "where the first bin begins; auto is the least pixel", OPTION_NUMBER,
                 "auto", -1e38, 1e38, .live = true},
                {"high", "where the last bin ends; auto is the greatest pixel", OPTION_NUMBER,
                 "auto", -1e38, 1e38, .live = true}},
    .check = check,
    .lower = lower,
    .table = &(const struct table_kind){"low high count", SAMPLE_F64, size, finish},
};
