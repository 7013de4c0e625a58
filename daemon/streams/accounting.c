#include "daemon/streams/accounting.h"

#include <inttypes.h>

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

void accounting_end_frame(struct frame_path *path, struct stream *stream, struct frame *frame,
                          enum loss loss, const struct error *reason) {
    frame->loss = loss;
    frame->latency = latency_since(frame->received_ns);
    frame_counts_end(&path->statistics.frames, loss, frame->latency);
    if (stream)
        frame_counts_end(&stream->frames, loss, frame->latency);
    if (loss)
        log_loss(&path->statistics, frame, reason);
    frame_end(frame, reason);
}
