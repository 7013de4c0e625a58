/* The daemon's totals over all streams. */
#pragma once

#include "daemon/log/log.h"
#include "daemon/net/frame_counts.h"

/* Start with all zeros. */
struct statistics {
    struct frame_counts frames;
    struct error last_loss;
    uint64_t unpublished; /* results for which there was no memory */

    struct log_limit loss_limits[LOSS_COUNT], unpublished_limit, raw_limit, interleaving_limit;
};

/* `memory` is the budget that subscribers have used up. */
void statistics_add_unpublished(struct statistics *statistics, const struct topic *topic,
                                size_t memory);

/* One line of totals. */
void statistics_summarise(const struct statistics *statistics, struct error *line);
