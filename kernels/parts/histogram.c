#include "kernels/parts/histogram.h"

#include <sys/param.h>

#include "kernels/parts/ordinals.h"

#define FILE_NAME "parts/histogram.cl"

/* A copy of the counts also has a flag for each page, and a few spare counters. */
enum { COPY_WORDS = HISTOGRAM_KEYS + 256 + 64, COPIES_MAX = 32 };

/* The pixels of one work-group on a GPU. */
enum { TILE_COLUMNS = 128, TILE_ROWS = 64 };

/* On a CPU each work-group counts into its own copy, which is worthwhile only for many pixels. */
static size_t count_copies(int width, int height, const struct target *target) {
    size_t wanted = divide_up((size_t)width * height, 2 * (size_t)HISTOGRAM_KEYS);
    return target->cpu ? MIN(wanted, MIN(2 * (size_t)target->units, COPIES_MAX)) : 1;
}

static size_t buffer_bytes(const struct graph_buffer *buffer, const struct extent *extent,
                           const struct target *target) {
    (void)buffer;
    return count_copies(extent->width, extent->height, target) * COPY_WORDS * sizeof(uint32_t);
}

static struct group_count count_groups(const struct step *step, const struct launch *launch,
                                       const struct target *target) {
    (void)step;
    if (target->cpu)
        return (struct group_count){count_copies(launch->width, launch->height, target), 1};
    return (struct group_count){divide_up(launch->width, TILE_COLUMNS),
                                divide_up(launch->height, TILE_ROWS)};
}

static void set_copies(const struct step *step, const struct extent *extent,
                       const struct target *target, union parameter *parameters) {
    (void)step;
    parameters[0].whole = (int)count_copies(extent->width, extent->height, target);
}

static void bind_counts(struct step *step, size_t histogram) {
    step_bind(step, histogram);
    step_define(step, "COPY_WORDS", "%d", COPY_WORDS);
    step_include(step, (struct snippet){FILE_NAME, "layout"});
    ordinals_include(step);
}

size_t histogram_add_buffer(struct graph *graph) {
    return graph_add_buffer(graph, &(struct graph_buffer){BUFFER_ZEROED, "histogram", "uint",
                                                          .more_bytes = buffer_bytes});
}

struct step *histogram_add_count(struct graph *graph, size_t histogram, struct snippet key) {
    struct step *step =
        graph_add_global(graph, (struct snippet){FILE_NAME, "count"}, 0, READS_PIXELS);
    step->global.count_groups = count_groups;
    step_define(step, "TILE_COLUMNS", "%d", TILE_COLUMNS);
    step_define(step, "TILE_ROWS", "%d", TILE_ROWS);
    bind_counts(step, histogram);
    step_include(step, key.file ? key : (struct snippet){FILE_NAME, "ordinal key"});
    return step;
}

struct step *histogram_add_reader(struct graph *graph, size_t histogram, struct snippet kernel) {
    struct step *step = graph_add_global(graph, kernel, GROUPS_ONE, READS_NO_PIXELS);
    step->adapt = set_copies;
    bind_counts(step, histogram);
    step_include(step, (struct snippet){FILE_NAME, "read"});
    return step;
}
