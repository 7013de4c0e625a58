#include "client/cli/frame_sender.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "client/common/interrupt.h"
#include "client/common/terminal.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

struct frame_sender {
    rim_producer *producer;
    struct source *source;
    struct outcome_counts counts;
    struct outage outage;
    atomic_bool cancelled;
    uint64_t last_number;
    bool has_reported_gap;

    /* These belong to the current call of frame_sender_run. */
    const struct send_options *options;
    uint64_t sent_before;
    double due; /* when the next frame may be sent */
};

static void on_ack(const rim_ack *ack, void *user) {
    struct frame_sender *sender = user;
    outcome_counts_add(&sender->counts, sender->source, ack);
}

struct frame_sender *frame_sender_create(rim_producer *producer, struct source *source,
                                         struct outage outage) {
    struct frame_sender *sender = must(calloc(1, sizeof *sender));
    sender->outage = outage;
    sender->producer = producer;
    sender->source = source;
    rim_producer_on_ack(producer, on_ack, sender);
    return sender;
}

void frame_sender_destroy(struct frame_sender *sender) {
    if (sender)
        rim_producer_on_ack(sender->producer, NULL, NULL);
    free(sender);
}

static void show_progress(const struct frame_sender *sender) {
    uint64_t total = source_expected(sender->source), count = sender->options->count;
    progress_show(outcome_counts_finished(&sender->counts) - sender->sent_before,
                  count && (!total || count < total) ? count : total);
}

static bool must_stop(const struct frame_sender *sender) {
    return sender->cancelled || interrupt_count();
}

/* The first interrupt only stops the sending. The second also stops this wait. */
static bool wait_for_acks(struct frame_sender *sender, struct error *error) {
    rim_error cause;
    rim_code code = RIM_TIMEOUT;
    double remind_at = clock_seconds() + 1;
    while (code == RIM_TIMEOUT && !sender->cancelled && interrupt_count() < 2) {
        code = outage_tolerate(&sender->outage,
                               rim_producer_flush(sender->producer, INTERRUPT_POLL_MS, &cause),
                               &cause);
        show_progress(sender);
        if (interrupt_count() && clock_seconds() > remind_at) {
            say("waiting for the frames that were sent; interrupt again to stop waiting");
            remind_at = INFINITY;
        }
    }
    return !code || FAIL(error, "%s", code == RIM_TIMEOUT ? "interrupted" : cause.text);
}

/* Returns early if the sender must stop. If the daemon was busy, the lost time is not made up by a
 * burst of frames. */
static void wait_until_due(struct frame_sender *sender) {
    for (double left = 0; (left = sender->due - clock_seconds()) > 0 && !must_stop(sender);) {
        clock_sleep(fmin(left, INTERRUPT_POLL_MS / 1000.0));
        show_progress(sender);
    }
    if (sender->options->fps)
        sender->due = fmax(sender->due + 1 / sender->options->fps, clock_seconds());
}

static void report_first_gap(struct frame_sender *sender, uint64_t number) {
    if (sender->counts.sent && number > sender->last_number + 1 && !sender->has_reported_gap) {
        say("the recorded frame numbers jump from %s to %s; such gaps count as losses unless the "
            "stream has `frame-step = any`",
            grouped(sender->last_number).text, grouped(number).text);
        sender->has_reported_gap = true;
    }
    sender->last_number = number;
}

/* Sends the source's current frame, unless it is time to stop. */
static bool send_frame(struct frame_sender *sender, struct error *error) {
    size_t size = geometry_bytes(source_geometry(sender->source));
    void *pixels = NULL;
    rim_error cause;
    rim_code code = RIM_TIMEOUT;
    while (code == RIM_TIMEOUT && !must_stop(sender)) {
        code = rim_producer_acquire(sender->producer, size, INTERRUPT_POLL_MS, &pixels, &cause);
        code = outage_tolerate(&sender->outage, code, &cause);
        show_progress(sender);
    }
    if (code)
        return code == RIM_TIMEOUT || FAIL(error, "%s", cause.text);
    source_fill(sender->source, pixels);
    wait_until_due(sender);
    rim_frame frame = source_describe(sender->source, sender->options->replays);
    if (must_stop(sender) ||
        (code = rim_producer_commit(sender->producer, pixels, &frame, &cause))) {
        rim_producer_discard(sender->producer, pixels);
        return !code || FAIL(error, "%s", cause.text);
    }
    report_first_gap(sender, frame.number);
    sender->counts.sent++;
    sender->counts.bytes += size;
    return !sender->options->lockstep || wait_for_acks(sender, error);
}

static bool is_done(const struct frame_sender *sender, double began) {
    const struct send_options *options = sender->options;
    if (must_stop(sender) ||
        (options->count && sender->counts.sent - sender->sent_before >= options->count))
        return true;
    return options->seconds && clock_seconds() - began >= options->seconds &&
           !source_has_unread(sender->source);
}

bool frame_sender_run(struct frame_sender *sender, const struct send_options *options,
                      struct error *error) {
    double began = sender->due = clock_seconds();
    sender->options = options;
    sender->sent_before = sender->counts.sent;
    size_t limit = rim_producer_max_frame(sender->producer);
    bool ok = true;
    while (ok && !is_done(sender, began) && source_next(sender->source, limit))
        ok = send_frame(sender, error);
    ok = ok && wait_for_acks(sender, error);
    progress_end();
    uint64_t unknown = sender->counts.sent - outcome_counts_finished(&sender->counts);
    if (!ok && unknown)
        error_prefix(error, "%s may be lost", counted(unknown, "frame").text);
    return ok;
}

void frame_sender_cancel(struct frame_sender *sender) {
    sender->cancelled = true;
}

const struct outcome_counts *frame_sender_counts(const struct frame_sender *sender) {
    return &sender->counts;
}
