#include "kernels/schedules/stack.h"

#define FILE_NAME "schedules/direct.cl"

static size_t propose(const struct pass *pass, const struct target *target,
                      struct tuning *tunings) {
    tunings[0] = (struct tuning){&schedule_direct, 1, 1, 32, target->group_size >= 128 ? 4 : 1};
    return pass->count <= 1;
}

static void emit(FILE *out, const struct pass *pass, bool aligned) {
    (void)aligned;
    struct stack stack = stack_of(pass, false, 1);
    source_include(out, (struct snippet){FILE_NAME, "head"});
    stack_emit(out, &stack, FILE_NAME);
    source_include(out, (struct snippet){FILE_NAME, "pixel"});
    source_include(out, (struct snippet){FILE_NAME, "kernel"});
}

static struct group_count count_groups(const struct pass *pass, const struct target *target,
                                       struct launch *launch) {
    (void)target;
    return (struct group_count){divide_up(launch->width, pass->tuning.group_x),
                                divide_up(launch->height, pass->tuning.group_y)};
}

const struct schedule schedule_direct = {"direct", false, propose, emit, count_groups};
