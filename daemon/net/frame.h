/* A frame, from its arrival until its sender has been told the outcome. */
#pragma once

#include "daemon/net/context.h"
#include "daemon/net/frame_counts.h"
#include "daemon/net/series.h"
#include "proto/dialects/dialect.h"
#include "proto/wire/region.h"

#define TWO_PRODUCERS_WARNING                                                                      \
    "two producers send the stream %s, so its frames and their numbers mix; give each producer "   \
    "its own stream"

/* A source of frames: a client or an ingest endpoint. It must outlive its frames. Its callbacks
 * call nothing outside daemon/net. */
struct sender {
    void *context;
    /* Called when `unadmitted` has fallen by one. */
    void (*on_admitted)(void *context);
    /* Optional. `reason` is NULL for a frame that was processed. */
    void (*on_ended)(void *context, const struct frame *frame, const struct error *reason);
    const struct dialect *dialect; /* NULL to accept any dialect */
    size_t unadmitted_max;         /* further frames are dropped; 0 for no limit */
    struct name stream;            /* the stream of frames that name none */
    uint64_t number;               /* unique for the life of the daemon */
    bool said_hello; /* so it is one producer, which keeps its number while it is connected */

    size_t unadmitted; /* frames that wait for space in a queue; this drives back pressure */
    struct frame_counts counts;
    struct series series;
};

struct frame {
    /* After a loss it holds only the stream and the number, if those could be read. */
    struct header header;
    uint64_t received_ns;
    struct latency_sample latency; /* set when it ends */
    enum loss loss;

    /* The pixels are in a slot that the sender has leased, or else in a message. */
    const struct lease *lease;
    size_t slot;
    bool *slot_taken;                             /* cleared when the frame ends */
    void (*release_message)(struct frame *frame); /* NULL unless the frame holds a message */
    struct payload payload;                       /* where in the message the pixels are */
    struct decompression *decompression;          /* NULL unless the frame arrived compressed */
    size_t queue_bytes; /* the bytes that it counts for in its stream's queue */
    size_t waiting_max; /* unless it is 0, that queue is full for it once so many frames wait */

    struct sender *sender;
    uint64_t source; /* differs for each connection that is open */
    uint64_t id;     /* the sender's own id for the frame */
    bool admitted;

    /* Set by its stream's queue. */
    struct frame *next;
    uint64_t lost_before; /* frames of the stream since the one queued before it */
    uint64_t restarts;    /* of the stream's producer, up to this frame */
    bool sampled;         /* viewers are to get its results */
};

/* A transport creates a frame, fills in either the header and pixels or the loss, and dispatches
 * the frame to on_frame. `size` is that of the transport's own struct, whose first member is the
 * frame. `reason` is read only if there is a loss, and may be overwritten. */
struct frame *frame_create(size_t size, struct sender *sender, uint64_t id);
void frame_dispatch(struct net_context *net, struct frame *frame, struct error *reason);

bool frame_check_size(size_t size, size_t max_frame, struct error *error);

/* Records that the frame has space in its stream's queue, so that its sender may send another. */
void frame_admit(struct frame *frame);

/* Tells the sender the outcome that `frame->loss` implies, and frees the frame. */
void frame_end(struct frame *frame, const struct error *reason);
