/* Counts what happened to a source's frames, and reports the losses. One thread at a time may call.
 */
#pragma once

#include "client/cli/source.h"

struct outcome_counts {
    uint64_t sent, processed, rejected, dropped;
    uint64_t bytes; /* of the frames that were sent */
};

/* Counts one frame's outcome. The first few losses are printed with their file and page. */
void outcome_counts_add(struct outcome_counts *counts, const struct source *source,
                        const rim_ack *ack);

/* Returns the number of frames whose outcome is known. */
uint64_t outcome_counts_finished(const struct outcome_counts *counts);

/* Fails if a frame was lost or a file could not be read. */
bool outcome_counts_check_complete(const struct outcome_counts *counts, const struct source *source,
                                   struct error *error);
