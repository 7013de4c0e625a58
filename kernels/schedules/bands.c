#include "kernels/schedules/stack.h"

#define FILE_NAME "schedules/bands.cl"

enum {
    STRIP_MAX = 2048,
    STRIP_MIN = 128,
    /* This fits the L2 cache. Strips that fit L1 read memory too slowly. */
    ROW_CACHE_LIKELY = 128 * 1024,
    ROW_CACHE_MAX = 512 * 1024, /* the rows lie on a thread's stack */
    BANDS_A_UNIT = 2,           /* so that a late thread costs little */
};

static size_t row_cache_bytes(const struct stack *stack, int strip) {
    size_t bytes = 0;
    for (size_t i = 0; i < stack->count; i++) {
        const struct level *level = &stack->levels[i];
        if (level->stored)
            bytes += (size_t)(2 * stack->pass->steps[i].stencil.radius_y + 1) * level->channels *
                     (strip + 2 * (round_up(level->halo_x, 64) + 64)) * level->type->size;
    }
    return bytes;
}

static size_t propose(const struct pass *pass, const struct target *target,
                      struct tuning *tunings) {
    (void)target;
    struct stack stack = stack_of(pass, true, 1);
    int likely = STRIP_MAX;
    while (likely > 2 * STRIP_MIN && row_cache_bytes(&stack, likely) > ROW_CACHE_LIKELY)
        likely /= 2;
    const int strips[] = {likely, likely < STRIP_MAX ? STRIP_MAX : STRIP_MAX / 4, STRIP_MIN};
    bool bytes = stack.levels[0].type->size == 1;
    const int lanes[] = {bytes ? 64 : 32, bytes ? 32 : 64, 16};
    size_t count = 0;
    for (size_t i = 0; i < COUNT(strips) && (strips[i] > STRIP_MIN || count == 0); i++)
        for (size_t j = 0; j < COUNT(lanes) && row_cache_bytes(&stack, strips[i]) <= ROW_CACHE_MAX;
             j++)
            tunings[count++] = (struct tuning){&schedule_bands, lanes[j], 1, 1, 1, strips[i]};
    return count;
}

static void emit(FILE *out, const struct pass *pass, bool aligned) {
    (void)aligned;
    struct stack stack = stack_of(pass, true, 1);
    source_number(out, "STRIP", pass->tuning.strip);
    source_number(out, "PASS_ROWS", 2 * stack.levels[0].halo_y + 1);
    source_include(out, (struct snippet){"schedules/vectors.cl"});
    source_include(out, (struct snippet){FILE_NAME, "head"});
    stack_emit(out, &stack, FILE_NAME);
    source_include(out, (struct snippet){"schedules/store.cl"});
    source_include(out, (struct snippet){FILE_NAME, "kernel"});
}

static struct group_count count_groups(const struct pass *pass, const struct target *target,
                                       struct launch *launch) {
    size_t strips = divide_up(launch->width, pass->tuning.strip);
    launch->strip_width = (int)round_up(divide_up(launch->width, strips), 64);
    strips = divide_up(launch->width, launch->strip_width);

    /* A band computes its halo again, so it is not made much lower than that. */
    size_t lowest = 16 + 4 * (size_t)stack_of(pass, true, 1).levels[0].halo_y;
    size_t height = divide_up(launch->height, (size_t)target->units * BANDS_A_UNIT);
    launch->band_height = (int)(height > lowest ? height : lowest);
    return (struct group_count){strips, divide_up(launch->height, launch->band_height)};
}

const struct schedule schedule_bands = {"bands", false, propose, emit, count_groups};
