#include "kernels/parts/level.h"

#include <math.h>
#include <string.h>

#include "kernels/parts/histogram.h"
#include "kernels/parts/ordinals.h"
#include "kernels/parts/soft_double.h"

#define FILE_NAME "parts/measure_level.cl"

/* A measured level. It begins with the words of level.cl, and `number` has the bits of the whole
 * level as a double. The other fields pass from one round to the next. */
SHARED_STRUCT(level_summary, {
    long base;
    float rest;
    int upper_key, rank, median;
    long number;
});

double level_base(const struct type *type, double level) {
    if (!type->real)
        return fmin(fmax(floor(level), type->least - 1), type->most);
    return (float)level > level ? nextafterf((float)level, -INFINITY) : (float)level;
}

static void report_number(const struct report *report, const void *summary,
                          struct annotations *annotations) {
    (void)summary;
    annotations->has_level = true;
    annotations->level = report->value->number;
}

static void report_measured(const struct report *report, const void *summary,
                            struct annotations *annotations) {
    (void)report;
    annotations->has_level = true;
    memcpy(&annotations->level, &((const struct level_summary *)summary)->number, sizeof(double));
}

static void bind_summary(struct step *step, size_t summary) {
    step_bind(step, summary);
    STEP_SHARE_STRUCT(step, level_summary);
}

static struct step *add_reader(struct graph *graph, size_t histogram, size_t summary,
                               const char *section) {
    struct step *step =
        histogram_add_reader(graph, histogram, (struct snippet){FILE_NAME, section});
    bind_summary(step, summary);
    step_define(step, "WIDE_PIXELS", "%d", !histogram_holds(step->type));
    soft_double_include(step);
    step_include(step, (struct snippet){FILE_NAME, "store"});
    return step;
}

/* The round is a parameter, so that all rounds share two kernels. */
static void add_selection(struct graph *graph, const struct value *value, size_t summary) {
    bool wide = !histogram_holds(graph_type(graph)), sigmas = value->level == LEVEL_SIGMAS;
    struct snippet key = {wide ? FILE_NAME : NULL, "digit key"};
    size_t histogram = histogram_add_buffer(graph);
    for (int round = 0; round < (!wide ? 1 : sigmas ? 4 : 2); round++) {
        struct step *step = histogram_add_count(graph, histogram, key);
        step->parameters[1].whole = round;
        if (wide)
            bind_summary(step, summary);
        step = add_reader(graph, histogram, summary, "select");
        step->parameters[1].whole = round;
        step->parameters[2].whole = sigmas;
        soft_double_add_parameter(step, "FRACTION", sigmas ? 0.5 : value->number / 100);
        soft_double_add_parameter(step, "SIGMAS", value->number);
    }
}

static void add_otsu(struct graph *graph, size_t summary) {
    size_t histogram = histogram_add_buffer(graph);
    if (histogram_holds(graph_type(graph))) {
        histogram_add_count(graph, histogram, (struct snippet){0});
        add_reader(graph, histogram, summary, "otsu");
        return;
    }
    struct snippet key = {FILE_NAME, "spread key"};
    size_t extremes = ordinals_add_extremes(graph);
    step_bind(histogram_add_count(graph, histogram, key), extremes);
    struct step *step = add_reader(graph, histogram, summary, "otsu");
    step_bind(step, extremes);
    step_include(step, key);
}

struct pixel_level level_add(struct graph *graph, const struct value *value) {
    if (value->level == LEVEL_NUMBER) {
        graph_add_report(graph, &(struct report){report_number, value, NO_BUFFER});
        return (struct pixel_level){value, graph_type(graph), NO_BUFFER};
    }
    size_t summary = graph_add_buffer(graph, &(struct graph_buffer){BUFFER_SUMMARY, "level", "int",
                                                                    sizeof(struct level_summary)});
    if (value->level == LEVEL_OTSU)
        add_otsu(graph, summary);
    else
        add_selection(graph, value, summary);
    graph_add_report(graph, &(struct report){report_measured, value, summary});
    return (struct pixel_level){value, graph_type(graph), summary};
}

void level_bind(struct step *step, const struct pixel_level *level) {
    step_include(step, (struct snippet){"parts/level.cl"});
    step_define(step, "LEVEL_IS_MEASURED", "%d", level->buffer != NO_BUFFER);
    if (level->buffer != NO_BUFFER) {
        step_bind(step, level->buffer);
        return;
    }
    union parameter *words = step_add_parameters(step, "LEVEL_PARAMETERS", 3);
    double base = level_base(level->type, level->value->number);
    if (level->type->real)
        words[0].real = (float)base;
    else
        memcpy(words, &(int64_t){(int64_t)base}, sizeof(int64_t));
    words[2].real = (float)(level->value->number - base);
}
