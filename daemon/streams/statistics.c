#include "daemon/streams/statistics.h"

#include <inttypes.h>

#include "proto/base/quantity.h"

static void log_loss(struct statistics *statistics, const struct frame *frame,
                     const struct error *reason) {
    enum outcome outcome = loss_outcome(frame->loss);
    const struct header *header = &frame->header;
    struct error *text = &statistics->last_loss;
    if (header->has_frame)
        error_set(text, "frame %" PRIu64, header->frame);
    else
        error_set(text, "a frame");
    error_set(text, "%s%s%s %s: %s", text->text, *header->stream.text ? " of " : "",
              header->stream.text, outcome_names[outcome], reason->text);
    log_limited(&statistics->loss_limits[frame->loss], LOG_WARNING, text->text);
}

void statistics_end_frame(struct statistics *statistics, struct frame_counts *stream,
                          struct frame *frame, enum loss loss, const struct error *reason) {
    frame->loss = loss;
    frame_counts_end(&statistics->frames, frame->loss, frame->received_ns);
    if (stream)
        frame_counts_end(stream, frame->loss, frame->received_ns);
    if (loss)
        log_loss(statistics, frame, reason);
    frame_end(frame, reason);
}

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
