/* A frame from the moment it arrives until its sender has been told how it ended. */
#pragma once

#include "daemon/net/context.h"
#include "daemon/net/frame_counts.h"
#include "daemon/net/series.h"
#include "proto/dialects/dialect.h"
#include "proto/wire/region.h"

#define RIVALS                                                                                     \
    "two producers send the stream %s, so its frames and their numbers mix; give each a stream "   \
    "of its own"

/* Where frames come from. It outlives them, and its callbacks call nothing outside this room. */
struct sender {
    void *context;
    /* `held` has fallen by one. */
    void (*on_admitted)(void *context);
    /* Optional. `reason` is NULL for a frame that was processed. */
    void (*on_ended)(void *context, const struct frame *frame, const struct error *reason);
    const struct dialect *dialect; /* NULL for any */
    size_t unadmitted_max;         /* a frame past this is dropped; 0 for no limit */
    struct name stream;            /* for frames that name none */
    uint64_t number;               /* among all that the daemon has had */

    size_t unadmitted; /* frames not yet admitted: the measure by which to push back */
    struct frame_counts counts;
    struct series series;
};

struct frame {
    struct header header; /* with a loss, only the stream and number, where they could be read */
    uint64_t received_ns;
    enum loss loss;

    /* The pixels are in a slot that the sender has leased, or else in a message. */
    const struct lease *lease;
    size_t slot;
    bool *slot_taken;                             /* cleared when the frame ends */
    void (*release_message)(struct frame *frame); /* NULL unless the frame holds a message */
    struct payload payload;                       /* within that */
    struct unpacking *unpacking;                  /* if it came compressed */
    size_t weight;                                /* in its stream's queue */

    struct sender *sender;
    uint64_t source; /* differs for each connection that is open */
    uint64_t id;     /* by which its sender knows it */
    bool admitted;
};

/* For a reader of frames: it fills in the header and pixels, or the loss, and hands the frame to
 * on_frame. The reason counts only with a loss, and may be overwritten. */
struct frame *frame_create(size_t size, struct sender *sender, uint64_t id);
void frame_dispatch(struct net_context *net, struct frame *frame, struct error *reason);

bool frame_check_size(size_t size, size_t max_frame, struct error *error);

/* The frame has found room, so its sender may send another. */
void frame_admit(struct frame *frame);

/* Tells the sender the outcome of `frame->loss`, and frees the frame. */
void frame_end(struct frame *frame, const struct error *reason);
