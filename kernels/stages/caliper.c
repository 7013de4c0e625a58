/* Finds the edges that cross a line. caliper.cl has the method. */
#include <math.h>
#include <string.h>

#include "kernels/graph/stage.h"

enum { FROM, TO, WIDTH, SIGMA, LEVEL, POLARITY };
enum { ANY, RISING, FALLING };

/* The samples across the caliper are summed in STRIPS parts, whose differences show the noise. */
enum { STRIPS = 7, NOISE_LINES = 3 * STRIPS, GROUP_SIZE = 128, CPU_ITEMS_A_GROUP = 2048 };

/* In the pixels that the stage sees. Samples are one pixel apart, both along and across. */
SHARED_STRUCT(caliper_plan, {
    float x, y, along_x, along_y, length; /* the start, and a unit vector */
    int samples, margin;                  /* along it; `margin` of them lie before the start */
    int lines, noise_lines;               /* across it; the first are the middle of the second */
    float sigma, level;                   /* a negative level is `auto` */
    int sign;                             /* of the wanted contrast, or 0 */
});

/* The edge lies `sample` + `offset` from the start. */
SHARED_STRUCT(caliper_edge, {
    int sample;
    float offset, contrast;
});

static struct point point_of(const struct value *value) {
    return (struct point){value->list[0], value->list[1]};
}

static double length_of(const struct value *values) {
    struct point from = point_of(&values[FROM]), to = point_of(&values[TO]);
    return hypot(to.x - from.x, to.y - from.y);
}

static const struct value *check(const struct value *values, struct error *error) {
    for (int end = FROM; end <= TO; end++) {
        if (values[end].count != 2) {
            error_set(error, "an end of a caliper is two numbers, x and y, as in %s=120,45.5",
                      end == FROM ? "from" : "to");
            return &values[end];
        }
    }
    if (length_of(values) >= 1)
        return NULL;
    error_set(error,
              "the caliper has a length of %g pixels, and needs at least 1; put from= and to= on "
              "opposite sides of the edge",
              length_of(values));
    return &values[TO];
}

static struct caliper_plan plan_of(const struct value *values, const struct extent *extent) {
    struct point from = mapping_to_seen(&extent->mapping, point_of(&values[FROM]));
    struct point to = mapping_to_seen(&extent->mapping, point_of(&values[TO]));
    double length = hypot(to.x - from.x, to.y - from.y);
    int lines = (int)fmax(round(values[WIDTH].number / mapping_scale(&extent->mapping)), 1);
    int margin = (int)ceil(3 * values[SIGMA].number) + 1, polarity = values[POLARITY].whole;
    return (struct caliper_plan){
        .x = (float)from.x,
        .y = (float)from.y,
        .along_x = (float)((to.x - from.x) / length),
        .along_y = (float)((to.y - from.y) / length),
        .length = (float)length,
        .samples = (int)ceil(length) + 1 + 2 * margin,
        .margin = margin,
        .lines = lines,
        .noise_lines = lines < NOISE_LINES ? NOISE_LINES + (NOISE_LINES - lines) % 2 : lines,
        .sigma = (float)values[SIGMA].number,
        .level = values[LEVEL].set ? (float)values[LEVEL].number : -1,
        .sign = (polarity == RISING) - (polarity == FALLING),
    };
}

/* On the device */

static void set_parameters(const struct step *step, const struct extent *extent,
                           const struct target *target, union parameter *parameters) {
    struct caliper_plan plan = plan_of(step->values, extent);
    parameters[0].whole =
        (int)divide_up((size_t)plan.samples * STRIPS, target->cpu ? CPU_ITEMS_A_GROUP : GROUP_SIZE);
    memcpy(parameters + STEP_PARAMETERS, &plan, sizeof plan);
}

/* `strips` has a float4 for each sample and strip. `profiles` has rows of floats, see caliper.cl,
 * which take no more than that. */
static size_t scratch_bytes(const struct graph_buffer *buffer, const struct extent *extent,
                            const struct target *target) {
    (void)target;
    return (size_t)plan_of(buffer->values, extent).samples * STRIPS * 4 * sizeof(float);
}

static size_t add_scratch(struct graph *graph, const char *name, const char *type) {
    return graph_add_buffer(
        graph, &(struct graph_buffer){BUFFER_SCRATCH, name, type, .more_bytes = scratch_bytes});
}

static struct step *add_step(struct graph *graph, const char *section, enum groups groups,
                             enum pixel_reading reading) {
    struct step *step =
        graph_add_global(graph, (struct snippet){"stages/caliper.cl", section}, groups, reading);
    step->adapt = set_parameters;
    step_add_parameters(step, "PLAN_PARAMETERS",
                        sizeof(struct caliper_plan) / sizeof(union parameter));
    step_define(step, "STRIPS", "%d", STRIPS);
    STEP_SHARE_STRUCT(step, caliper_plan);
    STEP_SHARE_STRUCT(step, caliper_edge);
    step_include(step, (struct snippet){"stages/caliper.cl", "shared"});
    return step;
}

static void report_level(const struct report *report, const void *summary,
                         struct annotations *annotations) {
    annotations->has_level = true;
    annotations->level = report->value->set ? report->value->number : *(const float *)summary;
}

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    size_t strips = add_scratch(graph, "strips", "float4");
    size_t profiles = add_scratch(graph, "profiles", "float");
    size_t level = graph_add_buffer(
        graph, &(struct graph_buffer){BUFFER_SUMMARY, "level", "float", sizeof(float)});
    graph_add_report(graph, &(struct report){report_level, &values[LEVEL], level});

    struct step *step = add_step(graph, "sample", GROUPS_BY_PARAMETER, READS_PIXELS_ALONE);
    step->global.group_size = GROUP_SIZE;
    step_bind(step, strips);

    step = add_step(graph, "edges", GROUPS_ONE, READS_NO_PIXELS);
    step_include(step, (struct snippet){"parts/compaction.cl", "scan"});
    step_bind(step, strips);
    step_bind(step, profiles);
    step_bind(step, level);
    return true;
}

/* On the host */

/* The frame reaches half a pixel beyond the centres of its outermost pixels. */
static bool end_is_inside(const char *name, struct point end, const struct extent *extent,
                          struct error *error) {
    struct point a = mapping_to_original(&extent->mapping, (struct point){-0.5, -0.5});
    struct point b = mapping_to_original(&extent->mapping,
                                         (struct point){extent->width - 0.5, extent->height - 0.5});
    struct point low = {fmin(a.x, b.x), fmin(a.y, b.y)}, high = {fmax(a.x, b.x), fmax(a.y, b.y)};
    if (end.x >= low.x && end.x <= high.x && end.y >= low.y && end.y <= high.y)
        return true;
    return FAIL(error,
                "%s=%g,%g is outside the frame, which here has x from %g to %g and y from %g to "
                "%g; give both ends inside it, in pixels of the frame before any crop or bin",
                name, end.x, end.y, low.x + 0.5, high.x - 0.5, low.y + 0.5, high.y - 0.5);
}

static bool size(const struct table_context *context, struct table_size *table,
                 struct error *error) {
    const struct value *values = context->values;
    struct caliper_plan plan = plan_of(values, &context->extent);
    *table = (struct table_size){(size_t)(plan.samples - 2 * plan.margin), sizeof(uint32_t),
                                 sizeof(struct caliper_edge)};
    return end_is_inside("from", point_of(&values[FROM]), &context->extent, error) &&
           end_is_inside("to", point_of(&values[TO]), &context->extent, error);
}

static uint64_t finish(const struct table_context *context, const void *measurement, void *rows) {
    const uint32_t *count = measurement;
    const struct caliper_edge *edges = (const void *)(count + 1);
    struct point from = point_of(&context->values[FROM]), to = point_of(&context->values[TO]);
    double length = length_of(context->values), scale = mapping_scale(&context->extent.mapping);
    double unit = context->pixel_size, before = NAN;
    for (size_t i = 0; i < *count; i++) {
        double distance = (edges[i].sample + (double)edges[i].offset) * scale;
        double row[] = {distance * unit, (distance - before) * unit,
                        (from.x + (to.x - from.x) * distance / length) * unit,
                        (from.y + (to.y - from.y) * distance / length) * unit, edges[i].contrast};
        memcpy((char *)rows + i * sizeof row, row, sizeof row);
        before = distance;
    }
    return *count;
}

const struct stage stage_caliper = {
    .name = "caliper",
    .help = "finds the edges that cross a line, and the gaps between them",
    .options = {{"from", "the start of the line, as x,y", OPTION_LIST, NULL, -1e5, 1e5,
                 .live = true},
                {"to", "its end", OPTION_LIST, NULL, -1e5, 1e5, .live = true},
                {"width", "pixels are averaged over this width across the line", OPTION_NUMBER,
                 "21", 1, 1024, .live = true},
                {"sigma", "of the Gaussian that smooths along the line", OPTION_NUMBER, "1", 0.5,
                 32, .live = true},
                {"level", "an edge's contrast must be above this; auto follows the noise",
                 OPTION_NUMBER, "auto", 0, 1e38, .live = true},
                {"polarity", "rising edges go from dark to light", OPTION_WORD, "any",
                 .words = (const char *const[]){"any", "rising", "falling", NULL}, .live = true},
                PIXEL_SIZE_OPTION},
    .check = check,
    .add_steps = add_steps,
    .table = &(const struct table_kind){"distance gap x y contrast", SAMPLE_F64, size, finish},
};
