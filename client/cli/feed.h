/* Sends a source's frames to a daemon, and accounts for each. One thread at a time, but for
 * feed_cancel. */
#pragma once

#include <rimlight.h>

#include "client/cli/source.h"
#include "client/common/outage.h"

/* With all zero: every frame, as fast as the daemon takes them. */
struct pace {
    uint64_t count; /* the most frames */
    double seconds; /* stop after so long, once each file was sent */
    double fps;
    bool lockstep;    /* one frame at a time */
    const char *meta; /* of the frames that are not replayed, or NULL */
    bool replays;     /* a recording's frames keep their number, time and meta */
};

/* Since the feed was created. */
struct feed_counts {
    uint64_t sent, processed, rejected, dropped;
    uint64_t bytes;
};

struct feed;

/* Keeps both pointers. The producer is for this feed alone. */
struct feed *feed_create(rim_producer *producer, struct source *source, struct outage outage);
void feed_destroy(struct feed *feed);

/* Sends until the source ends, the pace says so or an interrupt comes, then waits for the acks.
 * Lost frames are reported and counted, and are no failure. May be called again. */
bool feed_run(struct feed *feed, const struct pace *pace, struct error *error);

/* Makes feed_run fail soon, now and ever after. */
void feed_cancel(struct feed *feed);

const struct feed_counts *feed_counts(const struct feed *feed);

/* Fails if a frame was lost or a file could not be read. */
bool feed_check_complete(const struct feed *feed, struct error *error);
