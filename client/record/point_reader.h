/* Receives the results of one point of a scan from several topics, frame by frame.
 *
 * A point is a span of time on the daemon's clock. It begins once all topics are subscribed, and
 * ends with the frame that gives the first topic its last result. Each topic gives the results
 * whose frames all arrived in that span. Only one thread may call. */
#pragma once

#include <rimlight.h>

#include "client/common/command.h"
#include "client/hdf5/nexus_file.h"

struct point_reader;

/* Takes --at, --skip and --timeout from the arguments. Keeps both pointers. `count` is 0 for a
 * point that ends only when it is stopped. */
enum exit_status point_reader_create(const struct arguments *arguments,
                                     const struct nexus_settings *settings, uint64_t count,
                                     struct point_reader **reader, struct error *error);

/* Unsubscribes. Accepts NULL. */
void point_reader_destroy(struct point_reader *reader);

enum point_step {
    POINT_FRAME,   /* there are results */
    POINT_WAITING, /* nothing has come for a few milliseconds */
    POINT_ENDED,
};

struct point_frame {
    const rim_result *results[RECORDING_TOPICS_MAX]; /* NULL for a topic that has none */
    uint64_t lost_before[RECORDING_TOPICS_MAX];
};

/* Gives the results of the next frame. They are valid until the next call. */
enum point_step point_reader_next(struct point_reader *reader, struct point_frame *frame);

/* Shows each topic's next result, of whichever frame, without taking it and without waiting. */
void point_reader_peek(struct point_reader *reader, struct point_frame *frame);

/* After a peek, waits a few milliseconds for a result of a topic that had none. */
void point_reader_wait(const struct point_reader *reader);

/* Ends the point with the frames that have arrived by now. Their results are still given. */
void point_reader_stop(struct point_reader *reader);

struct point_outcome {
    struct point_counts counts[RECORDING_TOPICS_MAX];
    uint64_t lost_after[RECORDING_TOPICS_MAX]; /* the part of the losses that no result reported */
    bool losses_uncertain;                     /* the connection broke, so more may be lost */
    struct error failure;                      /* why the point ended early, or empty */
};

/* It is complete once the point has ended. */
const struct point_outcome *point_reader_outcome(const struct point_reader *reader);
