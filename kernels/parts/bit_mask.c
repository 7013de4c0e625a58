#include "kernels/parts/bit_mask.h"

#include <sys/param.h>

enum { WORD_PIXELS = 32, GROUPS_A_CPU_UNIT = 2 };

static size_t count_words(int width, int height) {
    return divide_up(width, WORD_PIXELS) * (size_t)height;
}

static size_t buffer_bytes(const struct graph_buffer *buffer, const struct extent *extent,
                           const struct target *target) {
    (void)target;
    return buffer->bytes * count_words(extent->width, extent->height) - buffer->bytes;
}

size_t bit_mask_add_buffer(struct graph *graph, const char *name, const char *type, size_t count) {
    /* `bytes` covers the first word, and buffer_bytes the others. */
    return graph_add_buffer(graph, &(struct graph_buffer){BUFFER_SCRATCH, name, type, 4 * count,
                                                          .more_bytes = buffer_bytes});
}

struct group_count bit_mask_groups(int width, int height, const struct target *target) {
    size_t groups = divide_up(count_words(width, height), BIT_MASK_GROUP_SIZE);
    if (target->cpu)
        groups = MIN(groups, (size_t)target->units * GROUPS_A_CPU_UNIT);
    return (struct group_count){MIN(groups, BIT_MASK_GROUPS_MAX), 1};
}

static struct group_count count_groups(const struct step *step, const struct launch *launch,
                                       const struct target *target) {
    (void)step;
    return bit_mask_groups(launch->width, launch->height, target);
}

struct step *bit_mask_add_step(struct graph *graph, struct snippet snippet,
                               enum pixel_reading reading) {
    struct step *step = graph_add_global(graph, snippet, 0, reading);
    step->global.count_groups = count_groups;
    step->global.group_size = BIT_MASK_GROUP_SIZE;
    step_include(step, (struct snippet){"parts/bit_mask.cl"});
    return step;
}
