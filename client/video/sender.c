#include "client/video/sender.h"

#include <inttypes.h>
#include <math.h>

#include "client/common/interrupt.h"
#include "client/common/outage.h"
#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "client/video/capture.h"
#include "client/video/container.h"
#include "client/video/frame.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

static const double RETRY_PERIOD_S = 0.5, START_UP_S = 10;

struct video_sender {
    rim_producer *producer;
    const struct video_operand *operand;
    const struct arguments *arguments;
    struct outage outage;
    struct video_layout layout;
    double deadline, due; /* by clock_seconds; `due` is when --fps allows the next frame */
    double absent_at;     /* when the source was last absent, or -INFINITY */

    uint64_t sent, lost_by_daemon;
    uint64_t first_number; /* that of index 0 of the current capture */
    uint64_t next_number;
    uint64_t end_ns; /* the Unix time at which the last frame ends */
    bool is_waiting; /* the user has been told that the source is away */
};

static bool must_stop(const struct video_sender *sender) {
    uint64_t wanted = sender->arguments->count;
    return interrupt_count() || clock_seconds() >= sender->deadline ||
           (wanted && sender->sent >= wanted);
}

/* Reads the daemon's messages, so that it gets unacknowledged frames again after a restart. */
static void poll_daemon(struct video_sender *sender) {
    rim_producer_flush(sender->producer, 0, NULL);
}

static void wait_until(struct video_sender *sender, double time) {
    for (double left = 0; (left = time - clock_seconds()) > 0 && !must_stop(sender);) {
        clock_sleep(fmin(left, INTERRUPT_POLL_MS / 1000.0));
        poll_daemon(sender);
    }
}

/* `*slot` stays NULL if it is time to stop. */
static bool acquire(struct video_sender *sender, size_t size, void **slot, struct error *error) {
    rim_error cause;
    rim_code code = RIM_TIMEOUT;
    while (code == RIM_TIMEOUT && !must_stop(sender)) {
        code = rim_producer_acquire(sender->producer, size, INTERRUPT_POLL_MS, slot, &cause);
        code = outage_tolerate(&sender->outage, code, &cause);
    }
    return !code || code == RIM_TIMEOUT || FAIL(error, "%s", cause.text);
}

static bool send_frame(struct video_sender *sender, const struct captured_frame *captured,
                       struct error *error) {
    GstBuffer *buffer = gst_sample_get_buffer(captured->sample);
    if (!frame_layout_update(&sender->layout, gst_sample_get_caps(captured->sample), error))
        return false;
    char meta[64];
    snprintf(meta, sizeof meta, "{\"pts_ns\":%" PRIu64 "}", captured->pts_ns);
    rim_frame frame = frame_describe(&sender->layout, buffer);
    frame.number = sender->first_number + captured->index;
    frame.has_number = true;
    frame.time_ns = captured->time_ns;
    frame.meta = GST_CLOCK_TIME_IS_VALID(captured->pts_ns) ? meta : NULL;
    void *slot = NULL;
    rim_error cause;
    bool ok = acquire(sender, frame.size, &slot, error);
    if (!slot)
        return ok;
    ok = frame_fill(&sender->layout, buffer, slot, error) &&
         (rim_producer_commit(sender->producer, slot, &frame, &cause) == RIM_OK ||
          FAIL(error, "%s", cause.text));
    if (!ok) {
        rim_producer_discard(sender->producer, slot);
        return false;
    }
    sender->sent++;
    sender->next_number = frame.number + 1;
    sender->end_ns = frame.time_ns + captured->duration_ns;
    progress_show(sender->sent, sender->arguments->count);
    return true;
}

/* If the daemon was busy, the lost time is not made up by a burst of frames. */
static void keep_to_fps(struct video_sender *sender) {
    if (!sender->sent)
        sender->due = clock_seconds();
    wait_until(sender, sender->due);
    sender->due = fmax(sender->due + 1 / sender->arguments->fps, clock_seconds());
}

/* Runs the source once. Returns SOURCE_RUNNING if it is time to stop. */
static enum source_state send_capture(struct video_sender *sender, struct error *error) {
    struct video_capture *capture =
        capture_create(sender->operand, sender->arguments, MAX(clock_unix_ns(), sender->end_ns));
    enum source_state state = SOURCE_RUNNING;
    while (state == SOURCE_RUNNING && !must_stop(sender)) {
        struct captured_frame frame;
        state = capture_next(capture, &frame, error);
        if (state == SOURCE_ENDED)
            sender->next_number = sender->first_number + frame.index;
        if (!frame.sample) {
            poll_daemon(sender);
            continue;
        }
        sender->is_waiting = false;
        if (sender->arguments->fps && sender->operand->kind != OPERAND_DEVICE)
            keep_to_fps(sender);
        if (!send_frame(sender, &frame, error))
            state = SOURCE_FAILED;
        gst_sample_unref(frame.sample);
    }
    capture_destroy(capture);
    if (state == SOURCE_ENDED && sender->operand->kind == OPERAND_FILE &&
        !container_check_length(sender->operand->text, sender->operand->shown, error))
        return SOURCE_FAILED;
    return state;
}

/* A source may refuse for a while as it starts. For example, udev sets a device's permissions only
 * after the device has appeared. A source that has worked once is always waited for. */
static bool may_return(struct video_sender *sender, enum source_state state) {
    if (state == SOURCE_UNAVAILABLE)
        sender->absent_at = clock_seconds();
    return state == SOURCE_UNAVAILABLE ||
           (state == SOURCE_REFUSED &&
            (sender->sent || clock_seconds() < sender->absent_at + START_UP_S));
}

/* Nobody knows how many frames an interruption has cost, so one number is left out to show it. */
static enum exit_status send_all(struct video_sender *sender, struct error *error) {
    while (!must_stop(sender)) {
        uint64_t sent_before = sender->sent;
        enum source_state state = send_capture(sender, error);
        if (may_return(sender, state)) {
            if (!sender->is_waiting)
                say("%s; waiting for the source", error->text);
            sender->is_waiting = true;
            sender->first_number = sender->next_number + (sender->sent > 0);
            frame_layout_clear(&sender->layout);
            wait_until(sender, clock_seconds() + RETRY_PERIOD_S);
        } else if (state == SOURCE_ENDED && sender->sent == sent_before) {
            error_set(error, "the source ended without a frame; check that it holds video");
            return STATUS_FAILED;
        } else if (state == SOURCE_ENDED && sender->arguments->given[OPTION_LOOP]) {
            sender->first_number = sender->next_number;
        } else if (state == SOURCE_ENDED) {
            return STATUS_OK;
        } else if (state != SOURCE_RUNNING) {
            return state == SOURCE_INVALID ? STATUS_USAGE : STATUS_FAILED;
        }
    }
    /* An interrupt is the normal way to stop a source that has no end. */
    bool has_end = sender->arguments->count || (sender->operand->kind == OPERAND_FILE &&
                                                !sender->arguments->given[OPTION_LOOP]);
    if (sender->is_waiting)
        error_set(error, "stopped while waiting for the source");
    else if (has_end && interrupt_count())
        error_set(error, "interrupted before the end");
    else
        return STATUS_OK;
    return STATUS_FAILED;
}

/* An interrupted command waits only as long as --timeout says. */
static bool wait_for_acks(struct video_sender *sender, struct error *error) {
    rim_error cause;
    rim_code code = RIM_TIMEOUT;
    while (code == RIM_TIMEOUT && !interrupt_count()) {
        code = rim_producer_flush(sender->producer, INTERRUPT_POLL_MS, &cause);
        code = outage_tolerate(&sender->outage, code, &cause);
    }
    if (code == RIM_TIMEOUT)
        code = rim_producer_flush(sender->producer, sender->arguments->timeout_ms, &cause);
    return !code || FAIL(error, "the last frames may be lost: %s", cause.text);
}

enum exit_status sender_run(rim_producer *producer, const struct video_operand *operand,
                            const struct arguments *arguments, struct error *error) {
    struct video_sender sender = {
        producer,
        operand,
        arguments,
        outage_allowed(arguments),
        .absent_at = -INFINITY,
        .deadline = arguments->duration ? clock_seconds() + arguments->duration : INFINITY};
    rim_producer_on_ack(producer, remote_count_loss, &sender.lost_by_daemon);
    enum exit_status status = send_all(&sender, error);
    struct error later;
    if (!wait_for_acks(&sender, status ? &later : error) && !status)
        status = STATUS_FAILED;
    rim_producer_on_ack(producer, NULL, NULL);
    frame_layout_clear(&sender.layout);
    progress_end();
    uint64_t missing = sender.next_number - sender.sent;
    if (sender.sent)
        say("sent %s; %s lost by the daemon; %s missing", counted(sender.sent, "frame").text,
            grouped(sender.lost_by_daemon).text, grouped(missing).text);
    if (status || !(missing + sender.lost_by_daemon))
        return status;
    error_set(error, "frames were lost");
    return STATUS_FAILED;
}
