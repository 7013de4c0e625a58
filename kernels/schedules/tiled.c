#include "kernels/schedules/stack.h"

#define FILE_NAME "schedules/tiled.cl"

enum {
    /* Border pixels share no work, so their cost is the product of the windows. */
    BORDER_PASS_TAPS_MAX = 256,
    REGISTERS_MAX = 128,
    BORDER_PASS_LEVELS = 100,
};

static bool fits(const struct stack *stack, int block_x) {
    int border_taps = 1, registers = 0;
    for (size_t i = 0; i + 1 < stack->count && border_taps <= BORDER_PASS_TAPS_MAX; i++) {
        const struct level *level = &stack->levels[i];
        const struct step *reader = &stack->pass->steps[i];
        int rows = 2 * reader->stencil.radius_y + 1, words = (int)divide_up(level->type->size, 4);
        border_taps *= rows * (2 * reader->stencil.radius_x + 1) * reader->resampling.factor_x *
                       reader->resampling.factor_y;
        if (level->stored)
            registers += rows * (block_x + 2 * level->halo_x) * level->channels * words;
    }
    return border_taps <= BORDER_PASS_TAPS_MAX && registers <= REGISTERS_MAX;
}

static size_t propose(const struct pass *pass, const struct target *target,
                      struct tuning *tunings) {
    static const int shapes[][4] = {
        {4, 6, 32, 4}, {4, 4, 32, 4}, {4, 4, 16, 8}, {4, 4, 8, 8},   {4, 4, 16, 16}, {4, 4, 128, 1},
        {4, 8, 32, 4}, {4, 8, 8, 8},  {4, 2, 32, 4}, {4, 2, 32, 8},  {4, 1, 32, 8},  {8, 4, 32, 4},
        {8, 4, 8, 8},  {8, 2, 32, 4}, {8, 8, 8, 8},  {4, 16, 32, 2},
    };
    struct stack stack = stack_of(pass, false, 1);
    size_t count = 0;
    /* The first shape is tall, which is faster only where many rows share a tall halo. */
    for (size_t i = stack.levels[0].halo_y < 2; i < COUNT(shapes); i++) {
        const int *shape = shapes[i];
        if (fits(&stack, shape[0]) && (size_t)shape[2] * shape[3] <= target->group_size)
            tunings[count++] =
                (struct tuning){&schedule_tiled, shape[0], shape[1], shape[2], shape[3]};
    }
    return count;
}

static void emit(FILE *out, const struct pass *pass, bool aligned) {
    struct stack border = stack_of(pass, false, 1), blocks = border;
    border.first_number = BORDER_PASS_LEVELS;
    blocks.blocks = true;
    blocks.quads = aligned;
    source_number(out, "PASS_HALO_Y", blocks.levels[0].halo_y);
    source_include(out, (struct snippet){FILE_NAME, "head"});
    stack_emit(out, &border, "schedules/direct.cl");
    source_include(out, (struct snippet){"schedules/direct.cl", "pixel"});
    stack_emit(out, &blocks, FILE_NAME);
    source_include(out, (struct snippet){FILE_NAME, "store"});
    source_include(out, (struct snippet){FILE_NAME, "kernel"});
}

static struct group_count count_groups(const struct pass *pass, const struct target *target,
                                       struct launch *launch) {
    (void)target;
    const struct tuning *tuning = &pass->tuning;
    struct level load = stack_of(pass, false, 1).levels[0];
    int left = (int)round_up(load.halo_x, tuning->block_x);
    int blocks = (launch->width - load.halo_x - left) / tuning->block_x;
    int rows = launch->height - 2 * load.halo_y;
    if (blocks < 1 || rows < tuning->block_y) {
        blocks = rows = 0;
    } else {
        launch->left = left;
        launch->right = left + blocks * tuning->block_x;
        launch->top = load.halo_y;
        launch->bottom = load.halo_y + rows;
    }
    size_t across = divide_up(launch->width, tuning->block_x * tuning->group_x);
    size_t border =
        (size_t)launch->width * launch->height - (size_t)blocks * tuning->block_x * rows;
    launch->border_groups = (int)divide_up(border, across * tuning->group_x * tuning->group_y);
    return (struct group_count){across, launch->border_groups +
                                            divide_up(rows, tuning->block_y * tuning->group_y)};
}

const struct schedule schedule_tiled = {"tiled", true, propose, emit, count_groups};
