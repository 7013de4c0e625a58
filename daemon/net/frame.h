/* A frame from the moment it arrives until its sender has been told how it ended. */
#pragma once

#include <zmq.h>

#include "daemon/net/context.h"
#include "proto/header.h"
#include "proto/message.h"

/* Each way in which a frame can fail to be processed. */
enum loss {
    LOSS_NONE,
    LOSS_MALFORMED,
    LOSS_TOO_LARGE,
    LOSS_TOO_MANY_STREAMS,
    LOSS_CHAIN_FAILED,
    LOSS_OVERFLOW,
    LOSS_NO_CREDIT,
    LOSS_COUNT,
};

const char *loss_name(enum loss loss);
enum outcome loss_outcome(enum loss loss);

/* Where frames come from. It outlives them, and its callbacks call nothing outside this room. */
struct sender {
    void *context;
    /* `held` has fallen by one. */
    void (*on_admitted)(void *context);
    /* Optional. `reason` is NULL for a frame that was processed. */
    void (*on_ended)(void *context, uint64_t id, enum outcome outcome, const struct error *reason);
    size_t held_max;    /* a frame past this is dropped; 0 for no limit */
    struct name stream; /* for frames that name none */

    size_t held;   /* frames not yet admitted: the measure by which to push back */
    size_t frames; /* not yet ended */
};

struct frame {
    struct header header; /* with a loss, only the stream and number, where they could be read */
    uint64_t received_ns;
    enum loss loss;

    /* The rest is this module's. */
    zmq_msg_t pixels;
    struct sender *sender;
    uint64_t id;
    bool admitted;
};

/* Makes a frame of [header, pixels] or [topic, header, pixels], however bad, and passes it to
 * on_frame. It looks at no more than three parts, and takes the pixels without a copy. */
void frame_receive(struct net_context *net, struct sender *sender, uint64_t id, zmq_msg_t *parts,
                   size_t count);

const void *frame_pixels(struct frame *frame);

/* The bytes that it keeps in memory. */
size_t frame_size(const struct frame *frame);

/* The frame has found room, so its sender may send another. */
void frame_admit(struct frame *frame);

void frame_free_pixels(struct frame *frame);

/* Tells the sender the outcome of `frame->loss`, and frees the frame. */
void frame_end(struct frame *frame, const struct error *reason);
