#include "daemon/streams/statistics.h"

#include "proto/base/quantity.h"

void statistics_add_unpublished(struct statistics *statistics, const struct topic *topic,
                                size_t memory) {
    statistics->unpublished++;
    struct error text;
    error_set(&text,
              "a result of %s/%s was not published: subscribers that do not read hold all %s; "
              "close them, raise --memory, or lower the endpoint's hwm",
              topic->stream.text, topic->output.text, size_text(memory).text);
    log_limited(&statistics->unpublished_limit, LOG_WARNING, text.text);
}

void statistics_summarise(const struct statistics *statistics, struct error *line) {
    const struct frame_counts *frames = &statistics->frames;
    error_set(line, "frames: %s received, %s processed, %s rejected, %s dropped",
              grouped(frames->received).text,
              grouped(frame_counts_of(frames, OUTCOME_PROCESSED)).text,
              grouped(frame_counts_of(frames, OUTCOME_REJECTED)).text,
              grouped(frame_counts_of(frames, OUTCOME_DROPPED)).text);
}
