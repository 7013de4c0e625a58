#include "kernels/parts/cells.h"

enum { GROUP_SIZE = 128 };

static struct group_count count_groups(const struct step *step, const struct launch *launch,
                                       const struct target *target) {
    const union parameter *area = &step->parameters[target->cpu || target->group_size == 1 ? 2 : 0];
    return (struct group_count){divide_up(launch->width, area[0].whole),
                                divide_up(launch->height, area[1].whole)};
}

struct step *cells_add_step(struct graph *graph, struct snippet snippet, struct group_area on_gpu,
                            struct group_area on_cpu) {
    struct step *step = graph_add_global(graph, snippet, 0, READS_PIXELS_ALONE);
    step->global.keeps_frame = false;
    step->global.count_groups = count_groups;
    step->global.group_size = GROUP_SIZE;
    const int sides[] = {on_gpu.width, on_gpu.height, on_cpu.width, on_cpu.height};
    for (size_t i = 0; i < COUNT(sides); i++)
        step->parameters[i].whole = sides[i];
    step_include(step, (struct snippet){"schedules/store.cl"});
    step_include(step, (struct snippet){"parts/cells.cl"});
    return step;
}
