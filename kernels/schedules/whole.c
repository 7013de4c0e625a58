/* Runs a global step as a kernel of its own. It gives the step its types, its number of work-groups
 * and, if it asks for them, functions that read pixels through the steps fused before it. */
#include "kernels/schedules/stack.h"

#define FILE_NAME "schedules/whole.cl"

enum { GROUPS_A_UNIT = 2, GROUP_SIZE = 256, CPU_LANES = 16, SCALAR_LEVELS = 100 };

static size_t propose(const struct pass *pass, const struct target *target,
                      struct tuning *tunings) {
    int wanted = pass_global_step(pass)->global.group_size, size = wanted ? wanted : GROUP_SIZE;
    while ((size_t)size > target->group_size)
        size /= 2;
    tunings[0] = (struct tuning){&schedule_whole, CPU_LANES, 0, target->cpu ? 1 : size, 1};
    return 1;
}

static void emit_readers(FILE *out, const struct pass *pass, bool aligned) {
    bool serial = pass->tuning.group_x == 1;
    struct pass fused = *pass;
    fused.count--;
    struct stack pixels = stack_of(&fused, false, 1), blocks = stack_of(&fused, serial, 1);
    pixels.first_number = SCALAR_LEVELS;
    blocks.quads = aligned;
    blocks.prefetches = serial;
    stack_emit(out, &pixels, "schedules/direct.cl");
    source_include(out, (struct snippet){FILE_NAME, "read pixel"});
    stack_emit(out, &blocks, "schedules/direct.cl");
    source_include(out, (struct snippet){FILE_NAME, "read block"});
}

static void emit(FILE *out, const struct pass *pass, bool aligned) {
    const struct step *step = pass_global_step(pass);
    source_number(out, "SERIAL", pass->tuning.group_x == 1);
    if (pass->tuning.group_x == 1)
        source_include(out, (struct snippet){"schedules/vectors.cl"});
    source_include(out, (struct snippet){"schedules/direct.cl", "head"});
    source_include(out, (struct snippet){FILE_NAME, "head"});
    if (step_reads_pixels(step))
        emit_readers(out, pass, aligned);
    source_define(out, "LANES", "%s", pass->tuning.group_x == 1 ? "MANY_LANES" : "1");
    source_define(out, "IN", "%s", pass_type(pass, pass->count - 1)->name);
    source_define(out, "OUT", "%s", step->type->name);
    pass_define_step(out, pass, pass->count - 1);
    step_emit(out, step);
    if (step->global.reading == READS_OWN_TILE)
        source_include(out, (struct snippet){FILE_NAME, "tile kernel"});
}

static struct group_count count_groups(const struct pass *pass, const struct target *target,
                                       struct launch *launch) {
    const struct step *step = pass_global_step(pass);
    size_t items = divide_up((size_t)launch->width * launch->height, 16);
    if (step->global.count_groups)
        return step->global.count_groups(step, launch, target);
    if (step->global.groups == GROUPS_BY_PARAMETER)
        return (struct group_count){
            (size_t)launch->parameters[pass_first_parameter(pass, pass->count - 1)].whole, 1};
    if (step->global.groups == GROUPS_ONE)
        return (struct group_count){1, 1};
    if (step->global.groups == GROUPS_PER_UNIT || pass->tuning.group_x == 1)
        return (struct group_count){(size_t)target->units * GROUPS_A_UNIT, 1};
    if (step->global.groups == GROUPS_PER_TILE)
        return (struct group_count){divide_up(launch->width, TILE_WIDTH),
                                    divide_up(launch->height, TILE_HEIGHT)};
    return (struct group_count){divide_up(items, pass->tuning.group_x), 1};
}

const struct schedule schedule_whole = {"whole", true, propose, emit, count_groups};
