#include "daemon/net/wait_budget.h"

#include <sys/param.h>

static void update(struct wait_budget *wait_budget, uint64_t now) {
    uint64_t elapsed = now - wait_budget->updated;
    uint64_t used = wait_budget->used + (wait_budget->waiting ? elapsed : 0);
    used -= MIN(used, elapsed / WAIT_BUDGET_REFILL_DIVISOR);
    wait_budget->used = MIN(used, (uint64_t)WAIT_BUDGET_FULL_NS);
    wait_budget->updated = now;
}

uint64_t wait_budget_left(struct wait_budget *wait_budget, uint64_t now) {
    if (!wait_budget->waiting) {
        update(wait_budget, now);
        /* Using only half leaves time for a healthy subscriber after a wait for a stalled one. */
        uint64_t half = (WAIT_BUDGET_FULL_NS - wait_budget->used) / 2;
        wait_budget->deadline = now + MIN(half, (uint64_t)WAIT_BUDGET_WAIT_MAX_NS);
        wait_budget->waiting = true;
    }
    return wait_budget->deadline - MIN(wait_budget->deadline, now);
}

void wait_budget_end(struct wait_budget *wait_budget, uint64_t now) {
    update(wait_budget, now);
    wait_budget->waiting = false;
}
