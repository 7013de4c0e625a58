#include "kernels/parts/edges.h"

#include <math.h>
#include <string.h>

#define LOW_FRACTION 0.4

enum { HIGH, LOW };
enum { FOUND_LEVELS = 4 }; /* in the summary, after two strengths of 64 bits */
enum { REAL_BINS = 8192 };

static bool is_percentile(const struct value *values, int which) {
    return values[values[which].set ? which : HIGH].level == LEVEL_PERCENTILE;
}

static double fixed_level(const struct value *values, int which) {
    return values[which].set ? values[which].number : LOW_FRACTION * values[HIGH].number;
}

static int dropped_bits(const struct edge_keys *keys) {
    return keys->real && keys->type == &type_int ? 2 : 0;
}

static int64_t strength_of(double level, const struct edge_keys *keys) {
    const struct type *key = keys->type;
    double strength = keys->squared ? level * level : level;
    if (keys->real)
        return (union parameter){.real = (float)fmin(strength, type_float.most)}.whole >>
               dropped_bits(keys);
    return (int64_t)fmin(strength, floor(key->most / 4) - (key == &type_long ? 0x1p20 : 0));
}

static void report_thresholds(const struct report *report, const void *summary,
                              struct annotations *annotations) {
    const union parameter *words = summary;
    double levels[2];
    for (int i = HIGH; i <= LOW; i++)
        levels[i] = words && is_percentile(report->value, i) ? words[FOUND_LEVELS + i].real
                                                             : fixed_level(report->value, i);
    annotations->has_thresholds = true;
    annotations->thresholds[0] = fmin(levels[HIGH], levels[LOW]);
    annotations->thresholds[1] = fmax(levels[HIGH], levels[LOW]);
}

static struct step *add_global(struct graph *graph, struct snippet snippet, enum groups groups) {
    struct step *step = graph_add_global(graph, snippet, groups, READS_NO_PIXELS);
    step_include(step, (struct snippet){"parts/union_find.cl"});
    step_include(step, (struct snippet){snippet.file, "shared"});
    return step;
}

void edges_define_keys(struct step *step, const struct edge_keys *keys) {
    step_define(step, "REAL_KEYS", "%d", keys->real);
    step_define(step, "SQUARED", "%d", keys->squared);
    step_define(step, "DIAGONALS", "%d", !keys->only_straight);
    step_define(step, "DROPPED_BITS", "%d", dropped_bits(keys));
    step_define(step, "NAN_STRENGTH", "(INT_MAX >> DROPPED_BITS)");
}

/* Returns the buffer in which the thresholds are left. */
static size_t add_percentiles(struct graph *graph, const struct edge_keys *keys,
                              const struct value *values) {
    /* Integer gradients are less than eight times the input's range. The first bin is at 1/2. */
    int bins = keys->real ? REAL_BINS : 64 * (8 * keys->pixel_bytes + 4);
    size_t histogram = graph_add_buffer(
        graph, &(struct graph_buffer){BUFFER_ZEROED, "histogram", "int", 4 * (size_t)bins});
    size_t levels = graph_add_buffer(graph, &(struct graph_buffer){BUFFER_SUMMARY, "levels", "int",
                                                                   4 * (size_t)(FOUND_LEVELS + 2)});
    for (int i = 0; i < 2; i++) {
        struct step *step = add_global(
            graph, (struct snippet){"parts/gradient_percentiles.cl", i ? "pick" : "count"},
            i ? GROUPS_ONE : GROUPS_PER_UNIT);
        step_bind(step, histogram);
        edges_define_keys(step, keys);
        step_define(step, "BINS", "%d", bins);
        if (i == 0)
            continue;
        step_bind(step, levels);
        step->parameters[HIGH].whole = (int)ldexp(fmin(values[HIGH].number, 100) / 100, 30);
        step->parameters[LOW].whole = (int)ldexp(fmin(values[LOW].number, 100) / 100, 30);
        step->parameters[2].real = values[LOW].set ? 0 : (float)LOW_FRACTION;
    }
    return levels;
}

static struct step *add_linking(struct graph *graph, const char *section, enum groups groups,
                                size_t links) {
    struct step *step = add_global(graph, (struct snippet){"parts/hysteresis.cl", section}, groups);
    step_bind(step, links);
    return step;
}

static void add_hysteresis(struct graph *graph) {
    size_t links = graph_add_buffer(
        graph, &(struct graph_buffer){BUFFER_SCRATCH, "links", "int", .pixel_bytes = 4});
    add_linking(graph, "start", GROUPS_PER_TILE, links)->global.reading = READS_OWN_TILE;
    add_linking(graph, "join", GROUPS_PER_TILE, links);
    struct step *settle = add_linking(graph, "settle", GROUPS_PER_16_PIXELS, links);
    settle->global.group_size = 128;
    settle->global.keeps_frame = false;
}

void edges_add(struct graph *graph, const struct edge_keys *keys, const struct value *values) {
    bool has_percentile = is_percentile(values, HIGH) || is_percentile(values, LOW);
    size_t levels = has_percentile ? add_percentiles(graph, keys, values) : NO_BUFFER;

    graph->pixel = (struct pixel){SAMPLE_U8, 1};
    struct step *step = graph_add_stencil(graph, (struct snippet){"parts/edges.cl", "maxima"},
                                          &type_uchar, 1, 1, BORDER_ZERO);
    step->pairs = true;
    for (size_t i = HIGH; i <= LOW; i++) {
        int64_t strength = strength_of(fixed_level(values, (int)i), keys);
        memcpy(&step->parameters[2 * i], &strength, sizeof strength);
    }
    step_define(step, "FOUND", "%d",
                is_percentile(values, HIGH) << HIGH | is_percentile(values, LOW) << LOW);
    edges_define_keys(step, keys);
    graph_add_report(graph, &(struct report){report_thresholds, values, levels});
    if (has_percentile)
        step_bind(step, levels);

    add_hysteresis(graph);
}
