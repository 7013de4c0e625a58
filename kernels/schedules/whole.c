/* A global step is its own kernel. This only tells it its types and how many of it there are. */
#include "kernels/graph/pass.h"

enum { GROUPS_A_UNIT = 2, GROUP_SIZE = 256 };

static size_t propose(const struct pass *pass, const struct target *target,
                      struct tuning *tunings) {
    (void)pass;
    size_t size = target->group_size < GROUP_SIZE ? target->group_size : GROUP_SIZE;
    tunings[0] = (struct tuning){&schedule_whole, 0, 0, target->cpu ? 1 : (int)size, 1};
    return 1;
}

static void emit(FILE *out, const struct pass *pass, bool aligned) {
    (void)aligned;
    source_define(out, "IN", "%s", pass_type(pass, 0)->name);
    source_number(out, "SERIAL", pass->tuning.group_x == 1);
    pass_define_step(out, pass, 0);
    source_include(out, (struct snippet){pass->steps->snippet.file, "shared"});
    source_include(out, pass->steps->snippet);
}

static struct group_count count_groups(const struct pass *pass, const struct target *target,
                                       struct launch *launch) {
    size_t quads = divide_up((size_t)launch->width * launch->height, 4);
    if (pass->steps->global.groups == GROUPS_ONE)
        return (struct group_count){1, 1};
    if (pass->steps->global.groups == GROUPS_PER_UNIT || pass->tuning.group_x == 1)
        return (struct group_count){(size_t)target->units * GROUPS_A_UNIT, 1};
    if (pass->steps->global.groups == GROUPS_PER_TILE)
        return (struct group_count){divide_up(launch->width, TILE_WIDTH),
                                    divide_up(launch->height, TILE_HEIGHT)};
    return (struct group_count){divide_up(quads, pass->tuning.group_x), 1};
}

const struct schedule schedule_whole = {"whole", false, propose, emit, count_groups};
