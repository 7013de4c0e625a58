/* Sends a source's frames to a daemon, and accounts for each. One thread at a time, but for
 * frame_sender_cancel. */
#pragma once

#include <rimlight.h>

#include "client/cli/source.h"
#include "client/common/outage.h"

/* With all zero: every frame, as fast as the daemon takes them. */
struct send_options {
    uint64_t count; /* the most frames */
    double seconds; /* stop after so long, once each file was sent */
    double fps;
    bool lockstep;    /* one frame at a time */
    const char *meta; /* of the frames that are not replayed, or NULL */
    bool replays;     /* a recording's frames keep their number, time and meta */
};

/* Since the feed was created. */
struct send_counts {
    uint64_t sent, processed, rejected, dropped;
    uint64_t bytes;
};

struct frame_sender;

/* Keeps both pointers. The producer is for this feed alone. */
struct frame_sender *frame_sender_create(rim_producer *producer, struct source *source,
                                         struct outage outage);
void frame_sender_destroy(struct frame_sender *sender);

/* Sends until the source ends, the pace says so or an interrupt comes, then waits for the acks.
 * Lost frames are reported and counted, and are no failure. May be called again. */
bool frame_sender_run(struct frame_sender *sender, const struct send_options *options,
                      struct error *error);

/* Makes frame_sender_run fail soon, now and ever after. */
void frame_sender_cancel(struct frame_sender *sender);

const struct send_counts *frame_sender_counts(const struct frame_sender *sender);

/* Fails if a frame was lost or a file could not be read. */
bool frame_sender_check_complete(const struct frame_sender *sender, struct error *error);
