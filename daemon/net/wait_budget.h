/* Decides how long to wait for a subscriber whose queue is full. A healthy subscriber is full
 * briefly during a burst, and a stalled one stays full. Only waiting can tell them apart. A token
 * bucket limits the waiting to a tenth of the time in the long run. Times are nanoseconds on a
 * monotonic clock. Start with all zeros. */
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

/* Begins a wait unless one has already begun, and returns its remaining time. */
uint64_t wait_budget_left(struct wait_budget *wait_budget, uint64_t now);

/* Ends the wait, if there is one, and subtracts its duration from the budget. */
void wait_budget_end(struct wait_budget *wait_budget, uint64_t now);
