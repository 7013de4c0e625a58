#include "daemon/streams/reception.h"

#include "daemon/net/decompression.h"
#include "daemon/streams/accounting.h"
#include "daemon/streams/submission.h"

/* NULL if the name is empty, or the limit of streams is reached. */
static struct stream *find_or_add_stream(struct frame_path *path, const struct name *name,
                                         uint64_t now_ns) {
    struct stream *stream = stream_table_find(&path->streams, name);
    if (stream || !*name->text)
        return stream;
    return stream_table_add(&path->streams, name, settings_rule(path->settings, name), now_ns);
}

void reception_count_skipped(struct frame_path *path, const struct name *name, uint64_t count) {
    uint64_t now_ns = uv_hrtime();
    struct stream *stream = find_or_add_stream(path, name, now_ns);
    if (!stream)
        return;
    stream->last_arrival_ns = now_ns;
    stream_skip(stream, count);
}

/* NULL for a frame that names no stream, or whose stream cannot be added. */
static struct stream *join_stream(struct frame_path *path, struct frame *frame) {
    const struct name *name = &frame->header.stream;
    uint64_t now_ns = uv_hrtime();
    struct stream *stream = find_or_add_stream(path, name, now_ns);
    if (!stream)
        return NULL;
    uint64_t interleaved = stream->interleaved;
    stream_receive(stream, frame, now_ns);
    if (stream->interleaved > interleaved) {
        struct error warning;
        error_set(&warning, TWO_PRODUCERS_WARNING, name->text);
        log_limited(&path->statistics.interleaving_limit, LOG_WARNING, warning.text);
    }
    return stream;
}

void reception_grant_credit(struct stream *stream) {
    for (struct frame *frame = NULL; (frame = stream_admit(stream));)
        frame_admit(frame);
}

static bool must_drop_for(const struct stream *stream, const struct frame *frame) {
    return stream->rule.overflow == OVERFLOW_DROP &&
           (stream_is_full(stream) ||
            (frame->waiting_max && stream->waiting >= frame->waiting_max));
}

/* Under `overflow = drop` the oldest frames are dropped until the new one fits. A frame that is
 * being decompressed cannot be dropped, so then the new one is. */
static void queue_frame(struct frame_path *path, struct stream *stream, struct frame *frame) {
    while (must_drop_for(stream, frame)) {
        submission_start_jobs(path); /* frames that arrive together have not had their turn yet */
        if (!must_drop_for(stream, frame))
            break;
        struct error reason;
        error_set(&reason,
                  "its stream's queue was full, because it waited for the device, a compiler or a "
                  "subscriber; see `rimlight status`, or use --overflow wait to lose no frame");
        if (frame_is_compressed(stream_peek(stream))) {
            stream_count_unqueued(stream);
            accounting_end_frame(path, stream, frame, LOSS_OVERFLOW, &reason);
            return;
        }
        accounting_end_frame(path, stream, stream_discard(stream), LOSS_OVERFLOW, &reason);
        reception_grant_credit(stream);
    }
    stream_push(stream, frame);
    reception_grant_credit(stream);
}

void reception_take_frame(struct frame_path *path, struct frame *frame,
                          const struct error *reason) {
    frame_counts_begin(&path->statistics.frames);
    struct stream *stream = join_stream(path, frame);
    if (frame->loss) {
        accounting_end_frame(path, stream, frame, frame->loss, reason);
    } else if (!stream) {
        struct error refusal;
        error_set(&refusal,
                  "the limit of %d live streams is reached; reuse a name, or wait until one has "
                  "been idle for %d s",
                  STREAMS_MAX, STREAM_IDLE_S);
        accounting_end_frame(path, NULL, frame, LOSS_TOO_MANY_STREAMS, &refusal);
    } else {
        queue_frame(path, stream, frame);
    }
}
