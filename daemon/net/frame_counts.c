#include "daemon/net/frame_counts.h"

static const struct {
    const char *name;
    enum outcome outcome;
} losses[LOSS_COUNT] = {
    [LOSS_NONE] = {"none", OUTCOME_PROCESSED},
    [LOSS_MALFORMED] = {"malformed", OUTCOME_REJECTED},
    [LOSS_TOO_LARGE] = {"too_large", OUTCOME_REJECTED},
    [LOSS_TOO_MANY_STREAMS] = {"too_many_streams", OUTCOME_REJECTED},
    [LOSS_CHAIN_FAILED] = {"chain_failed", OUTCOME_REJECTED},
    [LOSS_OVERFLOW] = {"overflow", OUTCOME_DROPPED},
    [LOSS_NO_CREDIT] = {"no_credit", OUTCOME_DROPPED},
    [LOSS_NO_OUTPUT] = {"no_output", OUTCOME_DROPPED},
};

const char *loss_name(enum loss loss) {
    return losses[loss].name;
}

enum outcome loss_outcome(enum loss loss) {
    return losses[loss].outcome;
}

void frame_counts_begin(struct frame_counts *counts) {
    counts->received++;
    counts->in_flight++;
}

void frame_counts_end(struct frame_counts *counts, enum loss loss, struct latency_sample latency) {
    counts->in_flight--;
    counts->ended[loss]++;
    if (!loss)
        latency_add(&counts->latency, latency);
}

uint64_t frame_counts_of(const struct frame_counts *counts, enum outcome outcome) {
    uint64_t count = 0;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        count += loss_outcome(loss) == outcome ? counts->ended[loss] : 0;
    return count;
}
