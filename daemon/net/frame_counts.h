/* Counts frames by their outcome. */
#pragma once

#include "daemon/net/latency.h"
#include "proto/wire/message.h"

/* Each way in which a frame can fail to be processed. */
enum loss {
    LOSS_NONE,
    LOSS_MALFORMED,
    LOSS_TOO_LARGE,
    LOSS_TOO_MANY_STREAMS,
    LOSS_CHAIN_FAILED,
    LOSS_OVERFLOW,
    LOSS_NO_CREDIT,
    LOSS_NO_OUTPUT,
    LOSS_COUNT,
};

const char *loss_name(enum loss loss);
enum outcome loss_outcome(enum loss loss);

/* Every frame that is received ends in exactly one way. Start with all zeros. */
struct frame_counts {
    uint64_t received, in_flight;
    uint64_t ended[LOSS_COUNT];
    struct latency latency; /* of the frames that were processed */
};

void frame_counts_begin(struct frame_counts *counts);
void frame_counts_end(struct frame_counts *counts, enum loss loss, struct latency_sample latency);
uint64_t frame_counts_of(const struct frame_counts *counts, enum outcome outcome);
