#include "client/cli/feed.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "client/common/interrupt.h"
#include "client/common/terminal.h"
#include "proto/base/clock.h"
#include "proto/base/quantity.h"

enum { LOSSES_REPORTED_MAX = 10 };

struct feed {
    rim_producer *producer;
    struct source *source;
    struct feed_counts counts;
    struct outage outage;
    atomic_bool cancelled;

    /* Of the current run. */
    const struct pace *pace;
    uint64_t sent_before;
    double due; /* when the next frame may leave */
};

static void on_ack(const rim_ack *ack, void *user) {
    struct feed *feed = user;
    struct feed_counts *counts = &feed->counts;
    counts->processed += ack->outcome == RIM_PROCESSED;
    counts->rejected += ack->outcome == RIM_REJECTED;
    counts->dropped += ack->outcome == RIM_DROPPED;
    uint64_t losses = counts->rejected + counts->dropped;
    if (ack->outcome == RIM_PROCESSED || losses > LOSSES_REPORTED_MAX)
        return;
    struct error loss;
    error_set(&loss, "%s: %s", ack->outcome == RIM_REJECTED ? "rejected" : "dropped", ack->reason);
    source_blame(feed->source, ack->index, &loss);
    say("%s", loss.text);
    if (losses == LOSSES_REPORTED_MAX)
        say("further losses are only counted");
}

struct feed *feed_create(rim_producer *producer, struct source *source, struct outage outage) {
    struct feed *feed = must(calloc(1, sizeof *feed));
    feed->outage = outage;
    feed->producer = producer;
    feed->source = source;
    rim_producer_on_ack(producer, on_ack, feed);
    return feed;
}

void feed_destroy(struct feed *feed) {
    if (feed)
        rim_producer_on_ack(feed->producer, NULL, NULL);
    free(feed);
}

static uint64_t acknowledged(const struct feed_counts *counts) {
    return counts->processed + counts->rejected + counts->dropped;
}

static void show_progress(const struct feed *feed) {
    uint64_t total = source_expected(feed->source), count = feed->pace->count;
    progress_show(acknowledged(&feed->counts) - feed->sent_before,
                  count && (!total || count < total) ? count : total);
}

static bool must_stop(const struct feed *feed) {
    return feed->cancelled || interrupt_count();
}

/* The first interrupt only stops the sending; the second gives up on the frames under way. */
static bool await_acks(struct feed *feed, struct error *error) {
    rim_error cause;
    rim_code code = RIM_TIMEOUT;
    double remind_at = clock_seconds() + 1;
    while (code == RIM_TIMEOUT && !feed->cancelled && interrupt_count() < 2) {
        code = outage_bear(&feed->outage,
                           rim_producer_flush(feed->producer, INTERRUPT_POLL_MS, &cause), &cause);
        show_progress(feed);
        if (interrupt_count() && clock_seconds() > remind_at) {
            say("waiting for the frames under way; interrupt again to give up on them");
            remind_at = INFINITY;
        }
    }
    return !code || FAIL(error, "%s", code == RIM_TIMEOUT ? "interrupted" : cause.text);
}

/* Returns early to stop. Time lost to a busy daemon is not made up for with a burst. */
static void await_turn(struct feed *feed) {
    for (double left = 0; (left = feed->due - clock_seconds()) > 0 && !must_stop(feed);) {
        clock_nap(fmin(left, INTERRUPT_POLL_MS / 1000.0));
        show_progress(feed);
    }
    if (feed->pace->fps)
        feed->due = fmax(feed->due + 1 / feed->pace->fps, clock_seconds());
}

static rim_frame describe(const struct source *source, const struct pace *pace) {
    const struct header *recorded = pace->replays ? source_recorded(source) : NULL;
    const struct geometry *geometry = source_geometry(source);
    const struct encoding *encoding = &geometry->encoding;
    return (rim_frame){.width = geometry->width,
                       .height = geometry->height,
                       .channels = encoding->pixel.channels > 1 ? encoding->pixel.channels : 0,
                       .dtype = sample_names[encoding->pixel.sample],
                       .format = format_name(encoding),
                       .stride = geometry->stride,
                       .has_number = true,
                       .number = recorded ? recorded->frame : source_number(source),
                       .meta = recorded ? recorded->meta : pace->meta,
                       .time_ns = recorded ? recorded->time_ns : clock_unix_ns()};
}

/* Sends the source's current frame, unless it is time to stop. */
static bool send_frame(struct feed *feed, struct error *error) {
    size_t size = geometry_bytes(source_geometry(feed->source));
    void *pixels = NULL;
    rim_error cause;
    rim_code code = RIM_TIMEOUT;
    while (code == RIM_TIMEOUT && !must_stop(feed)) {
        code = rim_producer_acquire(feed->producer, size, INTERRUPT_POLL_MS, &pixels, &cause);
        code = outage_bear(&feed->outage, code, &cause);
        show_progress(feed);
    }
    if (code)
        return code == RIM_TIMEOUT || FAIL(error, "%s", cause.text);
    source_fill(feed->source, pixels);
    await_turn(feed);
    rim_frame frame = describe(feed->source, feed->pace);
    if (must_stop(feed) || (code = rim_producer_commit(feed->producer, pixels, &frame, &cause))) {
        rim_producer_discard(feed->producer, pixels);
        return !code || FAIL(error, "%s", cause.text);
    }
    feed->counts.sent++;
    feed->counts.bytes += size;
    return !feed->pace->lockstep || await_acks(feed, error);
}

static bool is_done(const struct feed *feed, double began) {
    const struct pace *pace = feed->pace;
    if (must_stop(feed) || (pace->count && feed->counts.sent - feed->sent_before >= pace->count))
        return true;
    return pace->seconds && clock_seconds() - began >= pace->seconds &&
           !source_has_unread(feed->source);
}

bool feed_run(struct feed *feed, const struct pace *pace, struct error *error) {
    double began = feed->due = clock_seconds();
    feed->pace = pace;
    feed->sent_before = feed->counts.sent;
    size_t limit = rim_producer_max_frame(feed->producer);
    bool ok = true;
    while (ok && !is_done(feed, began) && source_next(feed->source, limit))
        ok = send_frame(feed, error);
    ok = ok && await_acks(feed, error);
    progress_end();
    uint64_t unknown = feed->counts.sent - acknowledged(&feed->counts);
    if (!ok && unknown)
        error_prefix(error, "%s may be lost", counted(unknown, "frame").text);
    return ok;
}

void feed_cancel(struct feed *feed) {
    feed->cancelled = true;
}

const struct feed_counts *feed_counts(const struct feed *feed) {
    return &feed->counts;
}

bool feed_check_complete(const struct feed *feed, struct error *error) {
    const struct feed_counts *counts = &feed->counts;
    uint64_t unreadable = source_unreadable(feed->source);
    return (counts->processed == counts->sent && !unreadable) ||
           FAIL(error, "incomplete: %s unreadable, %s rejected, %s dropped",
                counted(unreadable, "file").text, counted(counts->rejected, "frame").text,
                grouped(counts->dropped).text);
}
