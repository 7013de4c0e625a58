/* How long to wait for a full subscriber. A healthy one is full for moments during a burst, and a
 * stalled one for ever, and only waiting tells them apart. So waiting draws on a token bucket: in
 * the long run it takes at most a tenth of the time. Times are nanoseconds on a monotonic clock.
 * Start with all zeros. */
#pragma once

#include "proto/base/base.h"

enum {
    WAIT_BUDGET_FULL_NS = 1000 * 1000 * 1000,
    WAIT_BUDGET_WAIT_MAX_NS = 100 * 1000 * 1000,
    WAIT_BUDGET_REFILL_DIVISOR = 10,
};

struct wait_budget {
    uint64_t used, updated;
    bool waiting;
    uint64_t deadline;
};

/* Begins a wait unless one is under way, and returns how much is left of it. */
uint64_t wait_budget_left(struct wait_budget *wait_budget, uint64_t now);

/* Ends the wait, if there is one, and pays for it. */
void wait_budget_end(struct wait_budget *wait_budget, uint64_t now);
