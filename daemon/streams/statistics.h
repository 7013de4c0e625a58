/* The books: every frame received ends as exactly one of processed, rejected or dropped. */
#pragma once

#include "daemon/log/log.h"
#include "daemon/net/frame.h"

/* Start with all zeros. */
struct statistics {
    struct frame_counts frames;
    struct error last_loss;
    uint64_t unpublished; /* results for which there was no memory */

    struct log_limit loss_limits[LOSS_COUNT], unpublished_limit, raw_limit;
};

/* Every frame ends here, once: it is booked, its sender is told, and it is freed. A loss is logged
 * with `reason`, at a limited rate. `stream` is NULL for a frame that never had one. */
void statistics_end_frame(struct statistics *statistics, struct frame_counts *stream,
                          struct frame *frame, enum loss loss, const struct error *reason);

/* `memory` is the budget that was spent. */
void statistics_add_unpublished(struct statistics *statistics, const struct topic *topic,
                                size_t memory);

/* One line of totals. */
void statistics_summarise(const struct statistics *statistics, struct error *line);
