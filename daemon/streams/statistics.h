/* The daemon's totals over all streams. */
#pragma once

#include "daemon/log/log.h"
#include "daemon/net/frame_counts.h"

/* Start with all zeros. */
struct statistics {
    struct frame_counts frames;
    struct error last_loss;

    struct log_limit loss_limits[LOSS_COUNT], raw_limit, interleaving_limit;
};

/* One line of totals. */
void statistics_summarise(const struct statistics *statistics, struct error *line);
