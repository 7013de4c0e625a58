#include "daemon/streams/statistics.h"

#include "proto/base/quantity.h"

void statistics_summarise(const struct statistics *statistics, struct error *line) {
    const struct frame_counts *frames = &statistics->frames;
    error_set(line, "frames: %s received, %s processed, %s rejected, %s dropped",
              grouped(frames->received).text,
              grouped(frame_counts_of(frames, OUTCOME_PROCESSED)).text,
              grouped(frame_counts_of(frames, OUTCOME_REJECTED)).text,
              grouped(frame_counts_of(frames, OUTCOME_DROPPED)).text);
}
