#include "kernels/schedules/stack.h"

#define FILE_NAME "schedules/local.cl"

/* A level that is computed for the halo too may cover this many times the tile. */
#define OVERLAP_MAX 2.5

enum { SPARE_CELLS = 8 }; /* a quad before a level, and one after */

static bool fits(const struct stack *stack, const struct target *target,
                 const struct tuning *tuning) {
    int width = 4 * tuning->group_x, height = tuning->block_y * tuning->group_y;
    size_t bytes = 0;
    for (size_t i = 0; i < stack->count; i++) {
        const struct level *level = &stack->levels[i];
        if (!level->stored)
            continue;
        int cells = (width + 2 * level->halo_x) * (height + 2 * level->halo_y);
        if (bytes > 0 && cells > OVERLAP_MAX * width * height)
            return false;
        bytes += ((size_t)cells * level->channels + SPARE_CELLS) * level->type->size +
                 4 * sizeof(int64_t);
    }
    return bytes > 0 && bytes <= target->local_bytes &&
           (size_t)tuning->group_x * tuning->group_y <= target->group_size;
}

/* The steps that are levels of the stack. */
static struct pass levels_of(const struct pass *pass) {
    struct pass levels = *pass;
    levels.count -= pass_fuses_tile_step(pass);
    return levels;
}

static bool suits_tile_step(const struct target *target, const struct tuning *tuning) {
    return 4 * tuning->group_x == TILE_WIDTH && tuning->block_y * tuning->group_y == TILE_HEIGHT &&
           TILE_MEMORY_BYTES <= target->local_bytes;
}

static size_t propose(const struct pass *pass, const struct target *target,
                      struct tuning *tunings) {
    static const int shapes[][3] = {
        {3, 16, 16}, {3, 32, 8}, {2, 32, 8}, {4, 16, 16}, {4, 16, 8}, {4, 8, 8},  {4, 32, 4},
        {8, 32, 4},  {8, 16, 8}, {8, 8, 8},  {4, 32, 8},  {2, 16, 8}, {2, 64, 4}, {1, 8, 8},
    };
    struct pass levels = levels_of(pass);
    struct stack stack = stack_of(&levels, false, 4);
    size_t count = 0;
    for (size_t i = 0; i < COUNT(shapes); i++) {
        tunings[count] =
            (struct tuning){&schedule_local, 4, shapes[i][0], shapes[i][1], shapes[i][2]};
        count += fits(&stack, target, &tunings[count]) &&
                 (!pass_fuses_tile_step(pass) || suits_tile_step(target, &tunings[count]));
    }
    return count;
}

static void emit(FILE *out, const struct pass *pass, bool aligned) {
    struct pass levels = levels_of(pass);
    struct stack stack = stack_of(&levels, false, 4);
    stack.blocks = stack.words = true;
    stack.quads = aligned;
    source_include(out, (struct snippet){FILE_NAME, "head"});
    stack_emit(out, &stack, FILE_NAME);
    source_include(out, (struct snippet){"schedules/tiled.cl", "store"});
    source_number(out, "HAS_TILE_STEP", pass_fuses_tile_step(pass));
    if (pass_fuses_tile_step(pass)) {
        source_number(out, "SERIAL", false);
        pass_define_step(out, pass, levels.count);
        step_emit(out, pass_global_step(pass));
    }
    source_include(out, (struct snippet){FILE_NAME, "kernel"});
}

static struct group_count count_groups(const struct pass *pass, const struct target *target,
                                       struct launch *launch) {
    (void)target;
    const struct tuning *tuning = &pass->tuning;
    return (struct group_count){divide_up(launch->width, 4 * tuning->group_x),
                                divide_up(launch->height, tuning->block_y * tuning->group_y)};
}

const struct schedule schedule_local = {"local", true, propose, emit, count_groups};
