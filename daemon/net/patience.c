#include "daemon/net/patience.h"

#include <sys/param.h>

static void update(struct patience *patience, uint64_t now) {
    uint64_t elapsed = now - patience->updated;
    uint64_t spent = patience->spent + (patience->waiting ? elapsed : 0);
    spent -= MIN(spent, elapsed / PATIENCE_REFILL_DIVISOR);
    patience->spent = MIN(spent, (uint64_t)PATIENCE_FULL_NS);
    patience->updated = now;
}

uint64_t patience_left(struct patience *patience, uint64_t now) {
    if (!patience->waiting) {
        update(patience, now);
        /* Half, so that some is left for a healthy subscriber after a stalled one has had its. */
        uint64_t half = (PATIENCE_FULL_NS - patience->spent) / 2;
        patience->deadline = now + MIN(half, (uint64_t)PATIENCE_WAIT_MAX_NS);
        patience->waiting = true;
    }
    return patience->deadline - MIN(patience->deadline, now);
}

void patience_end(struct patience *patience, uint64_t now) {
    update(patience, now);
    patience->waiting = false;
}
