#include "daemon/net/slot_share.h"

#include <sys/param.h>

/* As many slots as fill 1/share of the memory, but from `least` to `most`. */
struct slot_range {
    size_t share, least, most;
};

/* Small frames need many slots, because they come faster and go to the device in batches. */
static const struct slot_range flexible_start = {64, 4, 64}, flexible_end = {6, 4, 1024},
                               fixed = {24, 12, 256};

enum {
    LEFT_SHARE = 8,  /* more than two first slots take at most 1/8 of what is left */
    TINY_SHARE = 512 /* a frame this small gets a slot even if nothing is left */
};

static size_t count_in(const struct slot_range *range, size_t total, size_t pitch) {
    return MIN(MAX(total / range->share / pitch, range->least), range->most);
}

size_t slot_share_first(struct slot_budget budget, struct slot_shape shape, bool is_flexible) {
    size_t left = budget.total - MIN(budget.total, budget.leased), fitting = left / shape.pitch;
    if (fitting < 2)
        return shape.size <= MAX(left, budget.total / TINY_SHARE);
    size_t wanted = count_in(is_flexible ? &flexible_start : &fixed, budget.total, shape.pitch);
    return MAX(2, MIN(wanted, fitting / LEFT_SHARE));
}

size_t slot_share_wanted(struct slot_budget budget, struct slot_shape shape, size_t count) {
    size_t most = count_in(&flexible_end, budget.total, shape.pitch);
    return MIN(count, most - MIN(most, count));
}

size_t slot_share_spare(struct slot_budget budget, struct slot_shape shape) {
    return (budget.total / 2 - MIN(budget.total / 2, budget.leased)) / shape.pitch;
}
