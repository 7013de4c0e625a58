/* Edges to a fraction of a pixel, by the method of F. Devernay, "A non-maxima suppression method
 * for edge detection with sub-pixel accuracy", INRIA report 2724, 1995. */
#include "kernels/parts/compaction.h"
#include "kernels/parts/edges.h"
#include "kernels/stages/gaussian.h"

#define FILE_NAME "stages/edge_points.cl"

enum { SIGMA, HIGH, LOW, LIMIT };

/* A record, in the pixels that the stage sees, and also a row of the table. */
struct edge_point {
    float x, y, gx, gy;
};

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    gaussian_add(graph, values[SIGMA].number, 0, BORDER_MIRROR, &type_float);
    size_t blurred =
        graph_add_buffer(graph, &(struct graph_buffer){BUFFER_IMAGE, "blurred", "float"});

    struct edge_keys keys = {&type_int, .real = true, .squared = true, .only_straight = true};
    struct step *step = graph_add_stencil(graph, (struct snippet){FILE_NAME, "gradient"}, keys.type,
                                          1, 1, BORDER_MIRROR);
    step_bind(step, blurred);
    step->stencil.may_begin_pass = true;
    edges_define_keys(step, &keys);
    edges_add(graph, &keys, &values[HIGH]);

    struct compaction compaction = {values[LIMIT].whole, sizeof(struct edge_point)};
    compaction_add_choice(graph, &compaction, (struct snippet){FILE_NAME, "choose"}, READS_PIXELS);
    step = compaction_add_writing(graph, &compaction, (struct snippet){FILE_NAME, "refine"},
                                  READS_NO_PIXELS);
    step_bind(step, blurred);
    return true;
}

static bool size(const struct table_context *context, struct table_size *table,
                 struct error *error) {
    (void)error;
    size_t pixels = (size_t)context->extent.width * context->extent.height;
    *table = compaction_size(context->values[LIMIT].whole, pixels, sizeof(struct edge_point));
    return true;
}

/* There may be very many rows, so this works out the mapping once. Gradients turn with the axes,
 * but keep their lengths. */
static uint64_t finish(const struct table_context *context, const void *measurement, void *rows) {
    struct compacted points = compaction_read(measurement, context->values[LIMIT].whole);
    struct point origin = table_position(context, (struct point){0, 0});
    struct point across = table_vector(context, (struct point){1, 0});
    struct point down = table_vector(context, (struct point){0, 1});
    double shrink = 1 / (mapping_scale(&context->extent.mapping) * context->pixel_size);
    for (size_t i = 0; i < points.count; i++) {
        struct edge_point seen = ((const struct edge_point *)points.records)[i];
        ((struct edge_point *)rows)[i] =
            (struct edge_point){(float)(origin.x + seen.x * across.x + seen.y * down.x),
                                (float)(origin.y + seen.x * across.y + seen.y * down.y),
                                (float)((seen.gx * across.x + seen.gy * down.x) * shrink),
                                (float)((seen.gx * across.y + seen.gy * down.y) * shrink)};
    }
    return points.total;
}

const struct stage stage_edge_points = {
    .name = "edge_points",
    .help = "finds the points of edges, to a fraction of a pixel, and the gradient at each",
    .options = {{"sigma", "the standard deviation of the blur that comes first, in pixels",
                 OPTION_NUMBER, "1", 0.01, GAUSSIAN_SIGMA_MAX},
                EDGE_THRESHOLD_OPTIONS,
                LIMIT_OPTION("65536", 1 << 22),
                PIXEL_SIZE_OPTION},
    .add_steps = add_steps,
    .table = &(const struct table_kind){"x y gx gy", SAMPLE_F32, size, finish},
};
